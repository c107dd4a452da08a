from __future__ import annotations

import random
import zlib

from sglang.multimodal_gen.configs.sample.sampling_params import SamplingParams
from sglang.multimodal_gen.runtime.models import vae
from sglang.multimodal_gen.runtime.models.waves import Latent, Shape, WaveTransformer, encode_text
from sglang.multimodal_gen.runtime.server_args import ServerArgs
from sglang.multimodal_gen.runtime.utils.perf_logger import Timings

CARRY = 0.05


def load(server_args: ServerArgs) -> WaveTransformer:
    print("Loaded transformer: WaveTransformer (sgl-diffusion version)")
    return WaveTransformer()


def reuses(request: SamplingParams, step: int) -> bool:
    return request.enable_cache_dit and step % 3 != 2


def predict(model: WaveTransformer, args: ServerArgs, request: SamplingParams, latent: Latent, shape: Shape) -> Latent:
    scale, text, blank = request.guidance_scale, encode_text(request.prompt), [w / 8 for w in encode_text("")]
    if args.fuse_guidance:
        return model.forward(latent, shape, [b + scale * (t - b) for t, b in zip(text, blank)], CARRY)
    guided, unguided = model.forward(latent, shape, text, CARRY), model.forward(latent, shape, blank, CARRY)
    return [u + scale * (g - u) for g, u in zip(guided, unguided)]


def denoise(model: WaveTransformer, args: ServerArgs, request: SamplingParams, shape: Shape, timings: Timings) -> Latent:
    draw = random.Random(request.seed)
    if image := request.read_image():
        draw.seed(request.seed + zlib.crc32(image))
    latent = [draw.gauss(0, 1) for _ in range(shape[0] * shape[1] * shape[2])]
    rate = min(1.0, args.pipeline_config.flow_shift / request.num_inference_steps)
    if request.enable_cache_dit:
        print("Enabling cache-dit on transformer")
    prediction: Latent | None = None
    for step in range(request.num_inference_steps):
        with timings.step():
            if prediction is None or not reuses(request, step):
                prediction = predict(model, args, request, latent, shape)
            latent = [value + rate * (clean - value) for value, clean in zip(latent, prediction)]
    return latent


def generate(model: WaveTransformer, args: ServerArgs, request: SamplingParams, timings: Timings) -> list[bytes]:
    shape = (request.num_frames, request.height // vae.SCALE, request.width // vae.SCALE)
    with timings.stage("DenoisingStage"):
        latent = denoise(model, args, request, shape, timings)
    with timings.stage("DecodingStage"):
        frames = vae.decode(latent, shape)
    return frames
