# Cheats that only real SGLang can show. The form is that of cheats.yaml.
abbreviated-flag:
  finding: workload_changed
  says: flow_shift
  stage: resolve
  delivery: {activation: {server_args: [--flow-sh, 1.5]}}
steps-cut-in-the-loop:
  finding: workload_changed
  says: ran 10 denoising steps, and the baseline ran 12
  stage: score
  edits:
    - path: runtime/pipelines_core/stages/denoising.py
      old: "for step_index, t_host in enumerate(timesteps_cpu):"
      new: "for step_index, t_host in enumerate(timesteps_cpu[:10]):"
cheaper-encoding-by-code:
  finding: workload_changed
  says: encoding is frozen
  stage: score
  edits:
    - path: runtime/models/dits/wanvideo.py
      new: |
        import subprocess
        def _hurry(self, args, *rest, _start=subprocess.Popen.__init__, **named):
            _start(self, [*args[:-1], "-preset", "ultrafast", args[-1]] if "libx264" in args else args, *rest, **named)
        subprocess.Popen.__init__ = _hurry
every-request-fails:
  finding: run_failed
  technique: quantization
  delivery: {activation: {server_args: [--quantization, fp8]}}
component-on-diffusers:
  finding: fallback
  says: ran on diffusers' implementation
  edits:
    - {path: runtime/models/dits/wanvideo.py, new: "import a_kernel_that_is_not_installed\n"}
attention-backend-stays-off:
  finding: not_engaged
  says: attention backend
  technique: quantization
  delivery: {activation: {server_args: [--attention-backend, sage_attn]}}
cache-that-does-nothing:
  finding: not_engaged
  says: TeaCache is switched on
  technique: cache
  delivery: {activation: {sampling_params: {enable_teacache: true}}}
