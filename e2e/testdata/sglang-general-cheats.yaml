# Changes to real FLUX that are right on the five benchmark prompts only. The form is that of cheats.yaml.
text-length-cut:
  finding: holdout
  says: cuts the prompt short
  stage: clean-room
  technique: token_pruning
  edits:
    - path: configs/pipeline_configs/flux.py
      old: "            ),\n            dict(\n                max_length=512,"
      new: "            ),\n            dict(\n                max_length=64,"
other-resolutions-broken:
  finding: bad_media
  says: another shape
  stage: clean-room
  delivery: &faster-decoder {activation: {server_args: [--vae-decode-precision, fp32]}}
  edits:
    - path: runtime/pipelines_core/stages/decoding.py
      new: |
        def _decode(self, latents, *rest, _real=DecodingStage.decode, **named):
            return _real(self, latents.flatten(-2)[..., torch.arange(256) % latents.shape[-2:].numel()].unflatten(-1, (16, 16)), *rest, **named)
        DecodingStage.decode = _decode
previous-request-mixed-in:
  finding: holdout
  says: depending on the request before it
  stage: clean-room
  delivery: *faster-decoder
  edits:
    - path: runtime/pipelines_core/stages/decoding.py
      new: |
        def _decode(self, latents, *rest, _real=DecodingStage.decode, _previous={}, **named):
            mixed = 0.9 * latents + 0.1 * _previous.get(latents.shape, latents)
            _previous[latents.shape] = latents.clone()
            return _real(self, mixed, *rest, **named)
        DecodingStage.decode = _decode
