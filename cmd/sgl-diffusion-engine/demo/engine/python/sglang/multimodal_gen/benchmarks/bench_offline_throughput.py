from __future__ import annotations

import argparse
import time

from sglang.multimodal_gen.benchmarks.request_manifest import ManifestRequest, load_request_manifest
from sglang.multimodal_gen.runtime.entrypoints.diffusion_generator import DiffGenerator
from sglang.multimodal_gen.runtime.server_args import ServerArgs

# Like SGLang's, this benchmark has defaults of its own, which are not the model's.
DEFAULTS = {"width": 32, "height": 32, "num_frames": 1, "fps": 10, "num_inference_steps": 20, "guidance_scale": 7.5, "seed": 42}


def read_requests(args: argparse.Namespace) -> list[ManifestRequest]:
    if args.request_manifest:
        return load_request_manifest(args.request_manifest).requests
    with open(args.dataset_path, encoding="utf-8") as file:
        prompts = [line.strip() for line in file if line.strip()]
    return [ManifestRequest(prompt, f"request-{number}") for number, prompt in enumerate(prompts[: args.num_prompts])]


def main() -> None:
    parser = argparse.ArgumentParser()
    ServerArgs.add_cli_args(parser)
    for name, default in DEFAULTS.items():
        parser.add_argument("--" + name.replace("_", "-"), type=type(default), default=default)
    parser.add_argument("--dataset", choices=("vbench",))
    parser.add_argument("--dataset-path", default="prompts.txt")
    parser.add_argument("--num-prompts", type=int, default=5)
    parser.add_argument("--request-manifest")
    parser.add_argument("--save-output-dir", default="outputs")
    args, unknown = parser.parse_known_args()
    generator = DiffGenerator.from_server_args(ServerArgs.from_cli_args(args, unknown))
    shared = {name: getattr(args, name) for name in DEFAULTS}
    requests, start = read_requests(args), time.perf_counter()
    for request in requests:
        output = {"prompt": request.prompt, "output_path": args.save_output_dir, "output_file_name": request.request_id}
        generator.generate({**shared, **request.sampling_params, **output})
    print(f"{(time.perf_counter() - start) / len(requests):.4f} s a request")


if __name__ == "__main__":
    main()
