"""Serve the shim's requests with SGLang's DiffGenerator: one JSON line in on descriptor 3, one out on 4."""

from __future__ import annotations

import json
import os
import traceback
from typing import Any

import access_hooks
import control
import imports
import settings


class Driver:
    def __init__(self) -> None:
        self.server_args: Any = None
        self.generator: Any = None
        self.packages = settings.list_installed_packages()  # before SGLang's imports extend sys.path

    def resolve(self, message: dict[str, Any]) -> dict[str, Any]:
        modules = settings.list_importable(message["modules"])  # before SGLang installs stubs for some
        self.server_args = settings.resolve_server_args(message["server_args"])
        described = settings.describe_settings(self.server_args, message["request"])
        return {"settings": described, "packages": self.packages, "modules": modules}

    def load(self, message: dict[str, Any]) -> dict[str, Any]:
        from sglang.multimodal_gen.runtime.entrypoints.diffusion_generator import DiffGenerator

        self.generator = DiffGenerator.from_server_args(self.server_args, local_mode=True)
        return {"settings": settings.describe_settings(self.generator.server_args, message["request"])}

    def generate(self, message: dict[str, Any]) -> dict[str, Any]:
        result = self.generator.generate(sampling_params_kwargs=message["request"])
        if result is None:
            return {"error": "SGLang returned no result"}
        results = result if isinstance(result, list) else [result]
        metrics = results[0].metrics or {}
        return {
            "outputs": [str(item.output_file_path) for item in results],
            "total_ms": settings.convert_to_json(metrics.get("total_duration_ms")),
            "steps": len(metrics.get("steps") or ()),
            "stage_ms": settings.convert_to_json(metrics.get("stages")),
        }


def serve_requests() -> None:
    os.set_inheritable(3, False)
    os.set_inheritable(4, False)
    driver = Driver()
    with open(3, encoding="utf-8") as requests, open(4, "w", encoding="utf-8") as replies:
        for line in requests:
            message = json.loads(line)
            try:
                reply = getattr(driver, message["do"])(message)
            except (Exception, SystemExit) as error:
                traceback.print_exc()
                reply = {"error": f"{type(error).__name__}: {error}"}
            print(json.dumps(reply), file=replies, flush=True)
    if driver.generator is not None:
        driver.generator.shutdown()


# SGLang's workers are spawned and import this file again, which is how they come to be watched too.
access_hooks.install_hooks()
imports.disable_editable_sglang()
control.install_noise_perturbation()
if __name__ == "__main__":
    serve_requests()
