from __future__ import annotations

import dataclasses
import json
import os
from typing import Any


@dataclasses.dataclass
class ManifestRequest:
    prompt: str
    request_id: str = "request"
    sampling_params: dict[str, Any] = dataclasses.field(default_factory=dict)
    image_paths: list[str] | None = None


@dataclasses.dataclass
class LoadedRequestManifest:
    path: str
    requests: list[ManifestRequest]


def load_request_manifest(path: str) -> LoadedRequestManifest:
    with open(path, encoding="utf-8") as file:
        requests = [ManifestRequest(**json.loads(line)) for line in file if line.strip()]
    for request in requests:
        if request.image_paths:
            images = [image if "://" in image else os.path.join(os.path.dirname(path), image) for image in request.image_paths]
            request.sampling_params["image_path"] = images
    return LoadedRequestManifest(os.path.abspath(path), requests)
