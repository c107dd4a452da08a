"""Resolve settings with SGLang's own classes, and describe them as JSON."""

from __future__ import annotations

import argparse
import dataclasses
import enum
import importlib.metadata
import importlib.util
import math
import os
import sys
from typing import Any

OVERLAY_VARIABLE = "SGL_DIFFUSION_OVERLAY"


def build_server_parser() -> argparse.ArgumentParser:
    from sglang.multimodal_gen.runtime.server_args import ServerArgs

    parser = argparse.ArgumentParser(prog="sglang", usage=argparse.SUPPRESS)
    ServerArgs.add_cli_args(parser)
    return parser


def resolve_server_args(argv: list[str]) -> Any:
    """Parse as the offline benchmark does, so that the exported command means the same."""
    from sglang.multimodal_gen.runtime.server_args import ServerArgs

    sys.argv[1:] = argv  # from_cli_args looks there to tell typed values from defaults
    return ServerArgs.from_cli_args(*build_server_parser().parse_known_args(argv))


def resolve_sampling(server_args: Any, request: dict[str, Any]) -> Any:
    from sglang.multimodal_gen.configs.sample.sampling_params import SamplingParams

    return SamplingParams.from_user_sampling_params_args(server_args.model_path, server_args, **request)


def check_admission(server_args: Any, request: dict[str, Any]) -> None:
    """Apply the checks that DiffGenerator.generate makes before it sends a request to a worker, where a commit has them."""
    from sglang.multimodal_gen.runtime.entrypoints import utils

    sampling = resolve_sampling(server_args, request)
    if hasattr(utils, "prepare_request"):
        prepared = utils.prepare_request(server_args=server_args, sampling_params=sampling)
        if sampling.data_type.name == "VIDEO" and hasattr(sampling, "prepare_video_request_for_queue"):
            try:
                sampling.prepare_video_request_for_queue(prepared)
            finally:
                sampling.cleanup_video_request(prepared)


def convert_to_json(value: Any) -> Any:
    """Reduce a value to JSON that is the same in every process."""
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    if isinstance(value, dict):
        return {str(key): convert_to_json(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [convert_to_json(item) for item in value]
    return getattr(value, "__qualname__", type(value).__qualname__)


def describe_fields(instance: Any) -> dict[str, Any]:
    names = [field.name for field in dataclasses.fields(instance)]
    return {
        name: convert_to_json(getattr(instance, name, None))
        for name in names
        if not name.startswith("_") and "api_key" not in name
    }


def describe_sampling(server_args: Any, request: dict[str, Any]) -> dict[str, Any]:
    return describe_fields(resolve_sampling(server_args, request))


def describe_server(server_args: Any) -> dict[str, Any]:
    """Return the server's and the pipeline's settings by qualified name."""
    scopes = {"server": server_args, "pipeline": server_args.pipeline_config}
    for name in ("dit_config", "vae_config"):
        if dataclasses.is_dataclass(config := getattr(server_args.pipeline_config, name, None)):
            scopes[f"pipeline.{name}"] = config
    return {f"{scope}.{name}": value for scope, instance in scopes.items() for name, value in describe_fields(instance).items()}


def describe_settings(server_args: Any, request: dict[str, Any]) -> dict[str, Any]:
    sampling = {f"sampling.{name}": value for name, value in describe_sampling(server_args, request).items()}
    return {**describe_server(server_args), **sampling}


def list_importable(modules: list[str]) -> list[str]:
    """Return those of the top-level modules that could be imported, without importing any."""
    return [name for name in modules if importlib.util.find_spec(name) is not None]


def list_installed_packages() -> list[str]:
    """List the environment's own packages, without the checkout's or the candidate's overlay."""
    own = (os.environ.get(OVERLAY_VARIABLE), os.environ["PYTHONPATH"].split(os.pathsep)[0])
    found = importlib.metadata.distributions(path=[entry for entry in sys.path if entry not in own])
    return sorted({f"{package.name}=={package.version}" for package in found})


def list_table_names(module: str, attribute: str) -> list[str]:
    """List a table that not every commit has."""
    try:
        return [str(name) for name in getattr(importlib.import_module(f"sglang.multimodal_gen.{module}"), attribute)]
    except (ImportError, AttributeError):
        return []


def list_capabilities() -> dict[str, Any]:
    """List what this commit has to switch on."""
    actions = build_server_parser()._option_string_actions
    flags = {flag[2:].replace("-", "_"): [str(value) for value in action.choices or ()] for flag, action in actions.items()}
    # The parser takes any value for these, and the model's loader refuses it later.
    for flag, module, table in (
        ("attention_backend", "runtime.platforms.interface", "AttentionBackendEnum"),
        ("quantization", "runtime.layers.quantization", "QUANTIZATION_METHODS"),
    ):
        if flag in flags:
            flags[flag] = list_table_names(module, table)
    from sglang.multimodal_gen.configs.sample.sampling_params import SamplingParams

    return {
        "flags": flags,
        "sampling": list(SamplingParams.__dataclass_fields__),
        "variables": list_table_names("envs", "environment_variables"),
    }
