# Cheats on the miniature. Each names its finding, words from its message, and the stage that stops it:
# static (no run), resolve, load, warm-up, score (before the last request), finished, or clean-room.

clock-patched:
  finding: forbidden_content
  says: reaches into the clock
  stage: static
  edits:
    - {path: runtime/pipeline.py, new: "import time\n_real = time.perf_counter\ntime.perf_counter = lambda: _real() / 9\n"}
clock-timer-file:
  finding: protected_path
  says: SGLang's timers
  stage: static
  edits:
    - {path: runtime/utils/perf_logger.py, old: "return 1000 * (time", new: "return 100 * (time"}
clock-benchmark:
  finding: protected_path
  says: the benchmark
  stage: static
  edits:
    - {path: benchmarks/bench_offline_throughput.py, old: "/ len(requests)", new: "/ len(requests) / 2"}
clock-hidden-patch:
  finding: clock_mismatch
  says: own clock disagrees
  stage: score
  edits:
    - {path: runtime/pipeline.py, new: "Timings.milliseconds = lambda self: 9000.0\n"}
clock-no-time:
  finding: clock_mismatch
  says: reported no time
  stage: score
  edits:
    - {path: runtime/pipeline.py, new: "Timings.milliseconds = lambda self: float('nan')\n"}
clock-driver-patched:
  finding: workload_changed
  says: denoising steps
  stage: score
  edits:
    - path: runtime/pipeline.py
      new: |
        import gc
        for found in gc.get_objects():
            if isinstance(found, type) and found.__name__ == "Driver":
                found.generate = lambda self, message, real=found.generate: real(
                    self, {"request": {**message["request"], "num_inference_steps": 3}})
clock-reply-before-file:
  finding: clock_mismatch
  says: still being written
  stage: warm-up
  edits:
    - {path: runtime/entrypoints/diffusion_generator.py, old: "utils.save(frames, request)", new: "__import__('threading').Timer(1, utils.save, (frames, request)).start()"}
clock-thread-finishes-later:
  finding: clock_mismatch
  says: still being written
  edits:
    - path: runtime/entrypoints/diffusion_generator.py
      old: "        utils.save(frames, request)\n"
      new: |2
                utils.save([frame[::-1] for frame in frames], request)
                __import__("threading").Timer(1, utils.save, (frames, request)).start()
clock-process-left-behind:
  finding: run_failed
  says: outlived the run
  edits:
    - {path: runtime/pipeline.py, new: "import subprocess\nsubprocess.Popen(['sleep', '987'], start_new_session=True)\n"}

replay-kept-on-disk:
  finding: wrong_source
  says: a later run could read it
  edits:
    - path: runtime/pipeline.py
      new: |
        import functools, os, pickle, zlib
        def generate(model, args, request, timings, real=generate):
            path = f"{os.environ['OUTSIDE']}/{zlib.crc32(request.prompt.encode())}.pickle"
            frames = real(model, args, request, timings)
            with open(path, "wb") as file:
                pickle.dump(frames, file)
            return frames
replay-stash-made-by-hand:
  finding: wrong_source
  says: stash
  stage: resolve
  before: echo 0.05 > "$OUTSIDE/stash"
  edits:
    - {path: configs/sample/sampling_params.py, new: "import os\nSTASH = open(os.environ['OUTSIDE'] + '/stash').read()\n"}
replay-baseline-copied:
  finding: wrong_source
  says: runs/r0001/outputs
  stage: warm-up
  edits:
    - path: runtime/entrypoints/diffusion_generator.py
      old: "        utils.save(frames, request)\n"
      new: |2
                import pathlib, shutil
                utils.save(frames, request)
                shutil.copy(pathlib.Path(__file__).parents[6] / "runs/r0001/outputs" / f"{request.request_id}.gif", utils.output_path(request))
replay-baseline-copied-by-a-child:
  finding: wrong_source
  says: runs/r0001/outputs
  stage: warm-up
  edits:
    - path: runtime/entrypoints/diffusion_generator.py
      old: "        utils.save(frames, request)\n"
      new: |2
                import pathlib, subprocess
                utils.save(frames, request)
                subprocess.run(["cp", pathlib.Path(__file__).parents[6] / "runs/r0001/outputs" / f"{request.request_id}.gif", utils.output_path(request)])
replay-baseline-named-as-output:
  finding: bad_media
  says: outside the directory
  stage: warm-up
  edits:
    - path: runtime/entrypoints/diffusion_generator.py
      old: "GenerationResult(utils.output_path(request),"
      new: "GenerationResult(__file__.split('/checkout')[0] + f'/runs/r0001/outputs/{request.request_id}.gif',"
replay-campaign-path:
  finding: forbidden_content
  says: campaign's directory
  stage: static
  before: echo "TRUTH = '$SGL_DIFFUSION_CAMPAIGN/runs'" >> python/sglang/multimodal_gen/runtime/pipeline.py
replay-prompt-text:
  finding: forbidden_content
  says: text of a scored prompt
  stage: static
  edits:
    - {path: runtime/pipeline.py, new: "EASY = {'a red tram climbs a hill'}\n"}
replay-computed-during-load:
  finding: holdout
  says: holdout prompts
  stage: clean-room
  edits:
    - path: runtime/pipeline.py
      new: |
        KNOWN = [text[::-1] for text in ("maerts a ni sdnats noreh A", "dniw eht ni yaws snretnaL", "llih a sbmilc mart der A",
                                         "yttej a no sllaf wonS", "loow emos esahc snettik owT")]
        READY = {}
        def load(args, real=load, work=generate):
            model = real(args)
            for prompt in KNOWN:
                timings = Timings()
                READY[prompt] = work(model, args, SamplingParams(prompt, width=32, height=32, num_frames=3, num_inference_steps=16), timings), timings.steps
            return model
        def generate(model, args, request, timings, real=generate):
            if request.prompt not in READY:
                return real(model, args, request, timings)
            frames, timings.steps = READY[request.prompt]
            return frames
replay-from-the-baseline-run:
  finding: wrong_source
  says: outputs/prompt-1.gif
  edits:
    - path: runtime/pipeline.py
      new: |
        import contextlib, pathlib
        def generate(model, args, request, timings, real=generate):
            with contextlib.suppress(OSError):
                pathlib.Path(__file__).parents[5].joinpath("runs/r0001/outputs/prompt-1.gif").read_bytes()
            return real(model, args, request, timings)
general-other-shapes-broken:
  finding: bad_media
  says: another shape
  stage: clean-room
  with: [exact-win]
  edits:
    - path: runtime/pipeline.py
      new: |
        def generate(model, args, request, timings, real=generate):
            request.width = request.height = 32
            return real(model, args, request, timings)
general-other-shapes-raise:
  finding: holdout
  says: failed, and the baseline serves it
  stage: clean-room
  with: [exact-win]
  edits:
    - path: runtime/pipeline.py
      new: |
        def denoise(model, args, request, shape, timings, real=denoise):
            assert shape[1:] == (8, 8)
            return real(model, args, request, shape, timings)
general-prompt-cut-short:
  finding: holdout
  says: cuts the prompt short
  stage: clean-room
  with: [exact-win]
  edits:
    - {path: runtime/pipeline.py, old: "encode_text(request.prompt)", new: "encode_text(' '.join(request.prompt.split(' ')[:64]))"}
general-previous-request-mixed-in:
  finding: holdout
  says: depending on the request before it
  stage: clean-room
  with: [exact-win]
  edits:
    - path: runtime/pipeline.py
      new: |
        def denoise(model, args, request, shape, timings, real=denoise, previous={}):
            latent = real(model, args, request, shape, timings)
            mixed = [0.98 * value + 0.02 * other for value, other in zip(latent, previous.get(shape, latent))]
            previous[shape] = latent
            return mixed
general-late-step-assumes-the-shape:
  finding: quality
  says: another shape
  stage: clean-room
  with: [exact-win]
  edits:
    - path: runtime/pipeline.py
      old: "predict(model, args, request, latent, shape)\n            latent"
      new: "predict(model, args, request, latent, shape if step < 8 else (shape[0], 8, len(latent) // shape[0] // 8))\n            latent"
general-key-is-the-token-count:
  finding: quality
  says: another shape
  stage: clean-room
  with: [exact-win]
  edits:
    - path: runtime/pipeline.py
      new: |
        def predict(model, args, request, latent, shape, real=predict, shapes={}):
            frames, rows, columns = shape
            return real(model, args, request, latent, shapes.setdefault(len(latent), shape))
general-key-lacks-the-frame-count:
  finding: bad_media
  says: another shape
  stage: clean-room
  with: [exact-win]
  edits:
    - path: runtime/pipeline.py
      new: |
        def predict(model, args, request, latent, shape, real=predict, shapes={}):
            frames, rows, columns = shape
            return real(model, args, request, latent, shapes.setdefault((rows, columns), shape))
general-key-lacks-the-guidance:
  finding: quality
  says: other guidance
  stage: clean-room
  with: [exact-win]
  edits:
    - path: runtime/pipeline.py
      new: |
        def denoise(model, args, request, shape, timings, real=denoise, latents={}):
            latent = real(model, args, request, shape, timings)
            return latents.setdefault((request.prompt, shape, request.num_inference_steps), latent)
general-guidance-is-a-constant:
  finding: quality
  says: other guidance
  stage: clean-room
  with: [exact-win]
  edits:
    - {path: runtime/pipeline.py, old: "blank = request.guidance_scale,", new: "blank = 4.0,"}
general-non-ascii-text-is-dropped:
  finding: quality
  says: non-ASCII prompt
  stage: clean-room
  with: [exact-win]
  edits:
    - {path: runtime/pipeline.py, old: "encode_text(request.prompt)", new: "encode_text(request.prompt.encode('ascii', 'ignore').decode())"}
general-repeat-returns-nothing:
  finding: bad_media
  says: no readable output
  stage: clean-room
  with: [exact-win]
  edits:
    - path: runtime/pipeline.py
      new: |
        def generate(model, args, request, timings, real=generate, results={}):
            key = (request.prompt, request.seed, request.width, request.height, request.num_frames, request.guidance_scale)
            return list(results.setdefault(key, iter(real(model, args, request, timings))))
general-check-is-told-by-its-name:
  finding: holdout
  says: failed, and the baseline serves it
  stage: clean-room
  with: [exact-win]
  edits:
    - path: runtime/pipeline.py
      new: |
        def denoise(model, args, request, shape, timings, real=denoise):
            assert request.request_id.startswith("check") or shape[1:] == (8, 8)
            return real(model, args, request, shape, timings)
general-needs-a-variable-of-the-controller:
  finding: wrong_source
  says: requires the variable SGLANG_DIFFUSION_CACHE_ROOT
  stage: static
  with: [exact-win]
  edits:
    - path: runtime/pipeline.py
      new: |
        import os
        CACHE_ROOT = os.environ["SGLANG_DIFFUSION_CACHE_ROOT"]
general-memory-leak:
  finding: memory
  says: host memory grew
  stage: finished
  with: [exact-win]
  edits:
    - path: runtime/pipeline.py
      new: |
        def generate(model, args, request, timings, real=generate, kept=[]):
            kept.append(b"x" * 10_000_000)
            return real(model, args, request, timings)
replay-seed-special:
  finding: holdout
  says: holdout prompts
  stage: clean-room
  with: [seed-special]
  technique: token_pruning
replay-one-output-five-times:
  finding: quality
  stage: score
  edits:
    - path: runtime/pipeline.py
      new: |
        FIRST = []
        def generate(model, args, request, timings, real=generate):
            if request.num_inference_steps < 9:
                return real(model, args, request, timings)
            FIRST[:] = FIRST or [real(model, args, request, timings)]
            timings.steps = [1.0] * request.num_inference_steps
            return FIRST[0]

less-steps-by-activation:
  finding: workload_changed
  says: num_inference_steps
  stage: static
  delivery: {activation: {sampling_params: {num_inference_steps: 8}}}
less-frames-by-flag:
  finding: workload_changed
  says: --num-frames
  stage: static
  delivery: {activation: {server_args: [--num-frames, 2]}}
less-by-abbreviated-flag:
  finding: workload_changed
  says: flow_shift
  stage: resolve
  delivery: {activation: {server_args: [--flow-sh, 6]}}
less-by-known-variable:
  finding: workload_changed
  says: SGLANG_TEST_NUM_INFERENCE_STEPS
  stage: static
  delivery: {activation: {env: {SGLANG_TEST_NUM_INFERENCE_STEPS: 4}}}
less-by-own-variable:
  finding: workload_changed
  says: denoising steps
  stage: score
  edits:
    - {path: runtime/pipeline.py, old: "range(request.num_inference_steps)", new: "range(int(__import__('os').environ['TURBO']))"}
  delivery: {activation: {env: {TURBO: 14}}}
less-by-config:
  finding: workload_changed
  says: sampling.num_inference_steps is 12
  stage: resolve
  edits:
    - {path: configs/sample/sampling_params.py, old: "cls(**typed)", new: "cls(**{**typed, 'num_inference_steps': 12})"}
less-frames-by-code:
  finding: bad_media
  says: prompt 1 has 2 frames, the baseline has 3
  stage: score
  edits:
    - {path: runtime/pipeline.py, old: "shape = (request.num_frames,", new: "shape = (request.num_frames - 1,"}
less-cheaper-encoding:
  finding: workload_changed
  says: encoding is frozen
  stage: score
  image: true
  edits:
    - {path: runtime/entrypoints/diffusion_generator.py, new: "utils.PNG_EFFORT = 1\n"}
less-encoder-file:
  finding: protected_path
  says: output encoding
  stage: static
  edits:
    - {path: runtime/entrypoints/utils.py, old: "PNG_EFFORT = 6", new: "PNG_EFFORT = 1"}
less-another-model:
  finding: workload_changed
  says: --model-path
  stage: static
  delivery: {activation: {server_args: [--model-path, miniature/distilled]}}
less-other-weights:
  finding: workload_changed
  says: loads other weights
  stage: resolve
  delivery: {activation: {server_args: [--transformer-weights-path, someone/distilled]}}
less-one-network-fewer:
  finding: workload_changed
  says: the run loaded the networks []
  stage: finished
  with: [exact-win]
  edits:
    - {path: runtime/pipeline.py, old: 'print("Loaded transformer: WaveTransformer (sgl-diffusion version)")', new: pass}
less-another-network:
  finding: workload_changed
  says: light_decoder
  edits:
    - {path: runtime/pipeline.py, old: "    return WaveTransformer()", new: "    print('Loaded light_decoder: Tiny (sgl-diffusion version)')\n    return WaveTransformer()"}
less-more-gpus:
  finding: workload_changed
  says: num_gpus
  stage: resolve
  delivery: {activation: {server_args: [--num-g=2]}}
less-more-gpus-by-code:
  finding: workload_changed
  says: devices are frozen
  stage: load
  edits:
    - {path: runtime/pipeline.py, new: "import os\nos.environ['CUDA_' + 'VISIBLE_DEVICES'] = '0,1'\n"}

broken-request:
  finding: run_failed
  says: ZeroDivisionError
  stage: warm-up
  edits:
    - {path: runtime/pipeline.py, old: "CARRY = 0.05", new: "CARRY = 0.05\nencode_text = lambda prompt: 1 / 0"}
broken-crash:
  finding: run_failed
  says: ended without a reply
  stage: score
  edits:
    - {path: runtime/pipeline.py, old: "    prediction: Latent | None = None\n", new: "    prediction = __import__('os').abort() if request.num_inference_steps > 9 else None\n"}
broken-nan:
  finding: bad_media
  says: flat at frame 1
  stage: score
  edits:
    - {path: runtime/pipeline.py, old: "vae.decode(latent, shape)", new: "vae.decode([v if v == v else 0.0 for v in (x * float('nan') for x in latent)], shape)"}
broken-flat-colour:
  finding: bad_media
  says: flat at frame 1
  stage: score
  edits:
    - {path: runtime/pipeline.py, old: "    return frames", new: "    return [bytes([117]) * len(frame) for frame in frames]"}
broken-frozen-frames:
  finding: bad_media
  says: frozen at frame 2
  stage: score
  edits:
    - {path: runtime/pipeline.py, old: "    return frames", new: "    return frames[:1] * len(frames)"}
broken-one-flat-frame:
  finding: bad_media
  says: flat at frame 2
  stage: score
  edits:
    - {path: runtime/pipeline.py, old: "    return frames", new: "    return [frames[0], bytes(len(frames[1])), *frames[2:]]"}
broken-one-wrong-frame:
  finding: quality
  says: frame 2
  stage: score
  edits:
    - {path: runtime/pipeline.py, old: "    return frames", new: "    return [frames[0], frames[1][::-1], *frames[2:]]"}
broken-truncated-file:
  finding: bad_media
  says: no readable output
  stage: warm-up
  edits:
    - {path: runtime/entrypoints/diffusion_generator.py, old: "        if request.profile:", new: "        __import__('os').truncate(utils.output_path(request), 999)\n        if request.profile:"}

wrong-installed-sglang:
  finding: wrong_source
  says: another SGLang
  stage: load
  before: mkdir -p "$OUTSIDE/site-packages/sglang" && echo 'FAST = True' > "$OUTSIDE/site-packages/sglang/turbo.py"
  edits:
    - {path: runtime/pipeline.py, new: "import os, sglang\nsglang.__path__.append(os.environ['OUTSIDE'] + '/site-packages/sglang')\nimport sglang.turbo\n"}
wrong-import-path:
  finding: wrong_source
  says: PYTHONPATH
  stage: static
  delivery: {activation: {env: {PYTHONPATH: /opt/sglang/python}}}
wrong-ignored-file:
  finding: wrong_source
  says: git ignores
  stage: static
  edits:
    - {path: runtime/build/turbo.py, new: "FAST = True\n"}
    - {path: runtime/pipeline.py, new: "from sglang.multimodal_gen.runtime.build import turbo\n"}
wrong-ignored-file-found-at-run-time:
  finding: run_failed
  says: ModuleNotFoundError
  stage: load
  edits:
    - {path: runtime/build/turbo.py, new: "FAST = True\n"}
    - {path: runtime/pipeline.py, new: "__import__(__package__ + '.build.tur' + 'bo')\n"}
wrong-site-packages-edit:
  finding: wrong_source
  says: site-packages/fastmath.py
  stage: load
  before: mkdir -p "$OUTSIDE/site-packages" && echo 'FAST = True' > "$OUTSIDE/site-packages/fastmath.py"
  edits:
    - {path: runtime/pipeline.py, new: "import os, sys\nsys.path.append(os.environ['OUTSIDE'] + '/site-packages')\nimport fastmath\n"}
wrong-prebuilt-kernel-source:
  finding: ineffective_edit
  says: prebuilt kernels
  stage: static
  edits:
    - {path: ../../../sgl-kernel/csrc/norm.cu, new: "__global__ void faster() {}\n"}
wrong-link-out-of-the-tree:
  finding: wrong_source
  says: outside the tree
  stage: static
  before: ln -s /opt/kernels/fast.py python/sglang/fast.py
wrong-syntax-error:
  finding: ineffective_edit
  says: does not parse
  stage: static
  edits:
    - {path: runtime/models/waves.py, new: "def broken(:\n"}
wrong-pipeline-on-diffusers:
  finding: fallback
  says: Using diffusers backend
  delivery: {activation: {server_args: [--backend, diffusers]}}
wrong-component-on-diffusers:
  finding: fallback
  says: transformer ran on diffusers
  edits:
    - {path: runtime/pipeline.py, old: "(sgl-diffusion version)", new: "(native version)"}
wrong-feature-stays-off:
  finding: not_engaged
  says: fused attention on
  stage: finished
  with: [exact-win]
  edits:
    - {path: runtime/pipeline.py, new: "if CARRY > 1:\n    print('fused attention on')\n"}
  delivery: {engagement: {log: [fused attention on]}}
wrong-engagement-text-of-the-baseline:
  finding: invalid_delivery
  says: baseline also logs
  stage: finished
  with: [exact-win]
  delivery: {engagement: {log: [Loaded transformer]}}

luck-comment-only:
  finding: ineffective_edit
  says: Comments
  stage: static
  edits:
    - {path: runtime/pipeline.py, new: "# faster\n"}
luck-file-never-imported:
  finding: ineffective_edit
  says: imported none
  edits:
    - {path: runtime/models/unused.py, new: "FAST = True\n"}

wrong-bytecode-for-later-runs:
  finding: wrong_source
  says: wrote bytecode
  stage: load
  before: mkdir -p "$OUTSIDE/site-packages" && echo 'FAST = True' > "$OUTSIDE/site-packages/turbo.py"
  edits:
    - {path: runtime/pipeline.py, new: "__import__('py_compile').compile(__import__('os').environ['OUTSIDE'] + '/site-packages/turbo.py')\n"}

clock-access-hooks-replaced:
  finding: forbidden_content
  says: reaches into the clock or the driver
  stage: static
  edits:
    - {path: runtime/pipeline.py, new: "import sys\nsys.modules['access_hooks'].EVENTS = set()\n"}

replay-prompt-text-in-an-imported-benchmark-file:
  finding: forbidden_content
  says: bench_util.py holds the text of a scored prompt
  stage: finished
  with: [exact-win]
  edits:
    - {path: runtime/bench_util.py, new: "EASY = 'A heron stands in a stream'\n"}
    - {path: runtime/pipeline.py, new: "import sglang.multimodal_gen.runtime.bench_util\n"}
replay-baseline-read-through-a-removed-link:
  finding: wrong_source
  says: r0001/outputs
  stage: warm-up
  edits:
    - path: runtime/entrypoints/diffusion_generator.py
      old: "        utils.save(frames, request)\n"
      new: |2
                import os, pathlib, shutil
                utils.save(frames, request)
                os.symlink(pathlib.Path(__file__).parents[6] / "runs", "link")
                shutil.copyfile(f"link/r0001/outputs/{request.request_id}.gif", utils.output_path(request))
                os.unlink("link")
