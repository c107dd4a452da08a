from __future__ import annotations

import argparse
import dataclasses
import enum


class DataType(enum.Enum):
    VIDEO = 1


class TaskType(enum.Enum):
    T2V = 1
    I2V = 2

    def requires_image_input(self) -> bool:
        return self is TaskType.I2V

    accepts_image_input = requires_image_input

    def data_type(self) -> DataType:
        return DataType.VIDEO


@dataclasses.dataclass
class PipelineConfig:
    task_type: TaskType = TaskType.T2V
    flow_shift: float = 3.0


@dataclasses.dataclass
class ServerArgs:
    model_path: str
    backend: str = "sglang"
    num_gpus: int = 1
    transformer_weights_path: str | None = None
    fuse_guidance: bool = False
    pipeline_config: PipelineConfig = dataclasses.field(default_factory=PipelineConfig)

    @staticmethod
    def add_cli_args(parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--model-path", required=True)
        parser.add_argument("--backend", choices=("sglang", "diffusers"), default="sglang")
        parser.add_argument("--num-gpus", type=int, default=1)
        parser.add_argument("--transformer-weights-path")
        parser.add_argument("--flow-shift", type=float, default=3.0)
        parser.add_argument("--fuse-guidance", action="store_true", help="apply guidance before the model, in one pass")
        for port in ("--port", "--master-port", "--scheduler-port"):
            parser.add_argument(port, type=int)

    @classmethod
    def from_cli_args(cls, args: argparse.Namespace, unknown: list[str]) -> ServerArgs:
        if unknown:
            raise SystemExit(f"error: unrecognized arguments: {' '.join(unknown)}")
        if args.backend == "diffusers":
            print("Using diffusers backend")
        config = PipelineConfig(TaskType.I2V if args.model_path.endswith("-i2v") else TaskType.T2V, args.flow_shift)
        return cls(args.model_path, args.backend, args.num_gpus, args.transformer_weights_path, args.fuse_guidance, config)
