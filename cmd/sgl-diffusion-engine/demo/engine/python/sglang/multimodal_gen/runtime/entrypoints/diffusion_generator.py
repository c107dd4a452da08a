from __future__ import annotations

import dataclasses
import struct
import traceback
from typing import Any

from sglang.multimodal_gen.configs.sample.sampling_params import SamplingParams
from sglang.multimodal_gen.runtime import pipeline
from sglang.multimodal_gen.runtime.entrypoints import utils
from sglang.multimodal_gen.runtime.server_args import ServerArgs
from sglang.multimodal_gen.runtime.utils.perf_logger import Timings


@dataclasses.dataclass
class GenerationResult:
    output_file_path: str
    metrics: dict[str, Any]


class DiffGenerator:
    def __init__(self, server_args: ServerArgs) -> None:
        self.server_args = server_args
        self.model = pipeline.load(server_args)

    @classmethod
    def from_server_args(cls, server_args: ServerArgs, local_mode: bool = True) -> DiffGenerator:
        return cls(server_args)

    def generate(self, sampling_params_kwargs: dict[str, Any]) -> GenerationResult | list[Any] | None:
        request = SamplingParams.from_user_sampling_params_args(
            self.server_args.model_path, self.server_args, **sampling_params_kwargs
        )
        if image := request.read_image():
            # Like SGLang's, the output takes the aspect ratio of the input, which is a PNG.
            width, height = struct.unpack(">2I", image[16:24])
            request.height = request.width * height // width
        if request.num_outputs_per_prompt == 1:
            return self.generate_one(request)
        return [
            self.generate_one(
                dataclasses.replace(request, seed=request.seed + index, output_file_name=f"{request.output_file_name}_{index}")
            )
            for index in range(request.num_outputs_per_prompt)
        ]

    def generate_one(self, request: SamplingParams) -> GenerationResult | None:
        args, timings = self.server_args, Timings()
        try:
            frames = pipeline.generate(self.model, args, request, timings)
        except Exception:
            traceback.print_exc()
            return None  # as SGLang does
        utils.save(frames, request)
        if request.profile:
            timings.write_trace(request.request_id)
        return GenerationResult(utils.output_path(request), timings.metrics())

    def shutdown(self) -> None:
        del self.model
