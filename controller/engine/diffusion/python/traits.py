"""Ask SGLang which sampling values a model lets a request pin or vary."""

from __future__ import annotations

import math
from typing import Any

import settings
from refusal import Refusal

SIZE_FIELDS = ("width", "height")
GUIDANCE_FIELDS = ("guidance_scale", "guidance_scale_2", "true_cfg_scale")
PINNED_FIELDS = (*SIZE_FIELDS, "num_frames", "fps", "num_inference_steps", *GUIDANCE_FIELDS, "seed", "negative_prompt")
MIN_SHORT_STEP_COUNT = 3


def check_task(task: Any) -> None:
    if task.data_type().name not in ("IMAGE", "VIDEO"):
        raise Refusal(f"the model's task is {task.name}, and only image and video outputs can be compared")


def resolves_to(server_args: Any, request: dict[str, Any], expected: dict[str, Any]) -> bool:
    """Report whether SGLang accepts a request and resolves it to the expected values."""
    try:
        resolved = settings.describe_sampling(server_args, request)
    except (TypeError, ValueError, AssertionError):
        return False
    return all(resolved[name] == value for name, value in expected.items())


def pin_defaults(server_args: Any, request: dict[str, Any]) -> dict[str, Any]:
    """Return the model's defaults that can be added to a request without changing what it computes."""
    resolved = settings.describe_sampling(server_args, request)
    expected = {name: resolved[name] for name in PINNED_FIELDS if resolved.get(name) is not None}
    # The worker derives these from the input, unless the request names them.
    derived: set[str] = set()
    if request.get("image_path") or request.get("video_path"):
        derived.update(SIZE_FIELDS)
    if request.get("video_path") or request.get("audio_path"):
        derived.update(("num_frames", "fps"))
    defaults: dict[str, Any] = {}
    # A model that chooses both sides together may do so only if the request names neither.
    groups = [SIZE_FIELDS, *((name,) for name in expected)]
    for group in groups:
        values = {name: expected[name] for name in group if name in expected and name not in request and name not in derived}
        if values and resolves_to(server_args, {**request, **defaults, **values}, expected):
            defaults.update(values)
    return defaults


def count_steps_to_last_transformer(server_args: Any, sampling: Any) -> int:
    """Return the smallest step count whose last timestep lies under the boundary between two experts."""
    config = server_args.pipeline_config
    boundary = getattr(sampling, "boundary_ratio", None) or getattr(config, "boundary_ratio", None)
    shift = getattr(sampling, "flow_shift", None) or getattr(config, "flow_shift", None)
    if not boundary or not shift:
        return 1
    # The last of n shifted timesteps is shift / (n + shift - 1).
    return math.floor(float(shift / boundary - shift + 1)) + 1


def find_short_step_count(server_args: Any, request: dict[str, Any], sampling: Any) -> int:
    """Return the step count of a short request, or 0 if the model needs the frozen count."""
    has_own_schedule = getattr(server_args.pipeline_config, "dmd_denoising_steps", None) is not None
    if has_own_schedule or not getattr(sampling, "supports_warmup_lightening", True):
        return 0
    count = max(MIN_SHORT_STEP_COUNT, getattr(sampling, "min_num_inference_steps", 1))
    count = max(count, count_steps_to_last_transformer(server_args, sampling))
    short = {"num_inference_steps": count}
    is_shorter = count < (request.get("num_inference_steps") or 0)
    return count if is_shorter and resolves_to(server_args, {**request, **short}, short) else 0


def uses_cfg(server_args: Any, sampling: Any) -> bool:
    if getattr(server_args.pipeline_config, "dmd_denoising_steps", None) is not None:
        return False  # a distilled schedule makes one pass, whatever the guidance
    if hasattr(sampling, "should_use_classifier_free_guidance"):
        return bool(sampling.should_use_classifier_free_guidance())
    return bool((getattr(sampling, "true_cfg_scale", None) or sampling.guidance_scale or 0) > 1)


def describe_traits(server_args: Any, request: dict[str, Any]) -> dict[str, Any]:
    """Describe a model as campaign.ModelTraits does, given a request whose defaults are pinned."""
    sampling = settings.resolve_sampling(server_args, request)
    task = getattr(sampling, "task_type", None) or server_args.pipeline_config.task_type
    source = "image" if request.get("image_path") else "text"
    other_guidance = {name: request[name] * 1.01 for name in GUIDANCE_FIELDS if (request.get(name) or 0) > 1}
    return {
        "modality": f"{source}_to_{task.data_type().name.lower()}",
        "uses_cfg": uses_cfg(server_args, sampling),
        "has_fixed_guidance": not other_guidance or not resolves_to(server_args, {**request, **other_guidance}, other_guidance),
        "short_step_count": find_short_step_count(server_args, request, sampling),
    }
