"""Perturb the initial noise by one rounding step, for the control run of a model without classifier-free guidance."""

from __future__ import annotations

import importlib.util
import os
from typing import Any

# It names a file that holds the factor. The shim writes that file after the warm-up.
FACTOR_FILE_VARIABLE = "SGL_DIFFUSION_NOISE_FACTOR_FILE"


def install_noise_perturbation() -> None:
    """Scale every seeded draw of torch.randn, which is how SGLang's pipelines make their initial latents."""
    factor_path = os.environ.get(FACTOR_FILE_VARIABLE)
    if not factor_path or importlib.util.find_spec("torch") is None:
        return
    import torch

    draw_noise = torch.randn

    def draw_perturbed_noise(*args: Any, **kwargs: Any) -> Any:
        noise = draw_noise(*args, **kwargs)
        if kwargs.get("generator") is not None and os.path.exists(factor_path):
            with open(factor_path, encoding="ascii") as file:
                noise.mul_(float(file.read()))
        return noise

    torch.randn = draw_perturbed_noise
