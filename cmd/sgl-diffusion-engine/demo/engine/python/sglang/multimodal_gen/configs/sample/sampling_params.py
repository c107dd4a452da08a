from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import Any


@dataclasses.dataclass
class SamplingParams:
    prompt: str
    seed: int = 42
    width: int = 64
    height: int = 64
    num_frames: int = 4
    fps: int = 10
    num_inference_steps: int = 24
    guidance_scale: float = 4.0
    enable_cache_dit: bool = False
    image_path: list[str] | None = None
    num_outputs_per_prompt: int = 1

    request_id: str = "request"
    output_path: str = "outputs"
    output_file_name: str = "output"
    save_output: bool = True
    return_file_paths_only: bool = True
    profile: bool = False
    profile_all_stages: bool = False
    num_profiled_timesteps: int = -1

    @classmethod
    def from_user_sampling_params_args(cls, model_path: str, server_args: Any, **typed: Any) -> SamplingParams:
        return cls(**typed)

    def read_image(self) -> bytes:
        return Path(self.image_path[0]).read_bytes() if self.image_path else b""
