"""Read the requests of a manifest or an image dataset with SGLang's own loaders."""

from __future__ import annotations

import argparse
import collections
import json
import math
import os
import tempfile
from pathlib import Path
from typing import Any, NoReturn

from refusal import Refusal

MAX_MANIFEST_BYTES = 64 << 20
SHAPE_KEYS = ("width", "height", "num_frames", "fps", "num_inference_steps")
NUMERIC_KEYS = (*SHAPE_KEYS, "num_outputs_per_prompt", "seed", "guidance_scale", "guidance_scale_2", "true_cfg_scale")
# SGLang gives null a meaning here: the model chooses the size, and no negative prompt turns guidance off.
NULLABLE_KEYS = ("width", "height", "negative_prompt")


def find_invalid_value(value: Any, key: str) -> str:
    """Describe the first empty, null, non-finite or non-numeric value under a key, or return ""."""
    if isinstance(value, dict):
        return next(filter(None, (find_invalid_value(item, name) for name, item in value.items())), "")
    if isinstance(value, list):
        return next(filter(None, (find_invalid_value(item, key) for item in value)), "")
    if isinstance(value, float) and not math.isfinite(value):
        return f"{key} is {json.dumps(value)}"
    if isinstance(value, str) and key in NUMERIC_KEYS:
        return f"{key} is the text {json.dumps(value)}, and not a number"
    is_placeholder = isinstance(value, str) and value.strip().lower() in ("", "nan", "null")
    if (value is None and key not in NULLABLE_KEYS) or (is_placeholder and key != "negative_prompt"):
        return f"{key} is {json.dumps(value)}"
    return ""


def read_manifest_lines(path: str) -> list[str]:
    """Return the lines of a manifest in plain UTF-8, with absolute image paths."""
    if not os.path.isfile(path):
        raise Refusal(f"the request manifest {path} is not a file")
    if os.path.getsize(path) > MAX_MANIFEST_BYTES:
        raise Refusal(f"{path} is larger than the limit of {MAX_MANIFEST_BYTES >> 20} MB")
    data = Path(path).read_bytes()
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        raise Refusal(f"{path} is not UTF-8 text; save it as UTF-8") from None

    def resolve_image(image: Any) -> Any:
        if isinstance(image, list):
            return [resolve_image(item) for item in image]
        return os.path.join(os.path.dirname(path), image) if isinstance(image, str) and "://" not in image else image

    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    for index, line in enumerate(lines):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
        except json.JSONDecodeError as error:
            raise Refusal(
                f"{path}, line {index + 1} is not a JSON object ({error.msg}); a manifest has one request a line"
            ) from None
        if not isinstance(row, dict):
            raise Refusal(f"{path}, line {index + 1} is not a JSON object; a manifest has one request a line")
        if problem := find_invalid_value(row, ""):
            raise Refusal(f"{path}, line {index + 1}: {problem}; give a value, or remove the key")
        if "image_paths" in row:
            row["image_paths"] = resolve_image(row["image_paths"])
        lines[index] = json.dumps(row)
    if not any(line.strip() for line in lines):
        raise Refusal(f"{path} holds no request")
    return lines


def read_manifest(path: str) -> list[dict[str, Any]]:
    from sglang.multimodal_gen.benchmarks.request_manifest import load_request_manifest

    with tempfile.TemporaryDirectory() as directory:
        copy = Path(directory, "manifest.jsonl")
        copy.write_text("\n".join(read_manifest_lines(path)), encoding="utf-8")
        try:
            requests = load_request_manifest(str(copy)).requests
        except (TypeError, ValueError) as error:
            raise Refusal(f"{path}: {error}") from None
    rows = [{"prompt": request.prompt, **request.sampling_params} for request in requests]
    return [{name: value for name, value in row.items() if value is not None or name == "negative_prompt"} for row in rows]


def read_image_dataset(path: str, task: Any) -> list[dict[str, Any]]:
    """Return every image of a dataset with its prompt, in the benchmark's order."""
    from sglang.multimodal_gen.benchmarks.datasets import VBenchDataset

    def refuse_placeholders(_: Any) -> NoReturn:
        raise Refusal(
            f"--dataset-path {path} holds no .jpg, .jpeg, .png or .webp image, and this model ({task.name}) takes images"
        )

    # Without images, SGLang would measure a red square that it writes to the user's cache.
    strict_dataset = type("StrictDataset", (VBenchDataset,), {"_create_dummy_data": refuse_placeholders})
    items = strict_dataset(argparse.Namespace(task_name="image-to-video", dataset_path=path, num_prompts=0)).items
    # A file system that ignores case lists a file twice.
    prompts = {os.path.abspath(item["image_path"]): item["prompt"] for item in items}
    if not prompts:
        refuse_placeholders(None)
    return [{"prompt": prompt, "image_path": [image]} for image, prompt in prompts.items()]


def select_rows(rows: list[dict[str, Any]], count: int, source: str) -> tuple[list[dict[str, Any]], list[int]]:
    """Return the first row of each shape and the earliest others, in order, and for each the number of rows of its shape."""
    shapes = [tuple(row.get(key) for key in SHAPE_KEYS) for row in rows]
    row_counts = collections.Counter(shapes)
    if len(row_counts) > count:
        raise Refusal(f"{source} holds {len(row_counts)} shapes, and a campaign measures at most {count}; split the file")
    firsts = [shapes.index(shape) for shape in row_counts]
    indexes = sorted(list(dict.fromkeys([*firsts, *range(min(count, len(rows)))]))[:count])
    return [rows[index] for index in indexes], [row_counts[shapes[index]] for index in indexes]
