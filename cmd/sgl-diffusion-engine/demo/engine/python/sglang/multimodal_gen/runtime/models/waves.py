"""The denoiser: it predicts a sum of travelling waves, weighted by the prompt, with a trace of the present latent."""

from __future__ import annotations

import math
import operator
import random

from sglang.multimodal_gen.runtime.utils import pace
from sglang.multimodal_gen.runtime.utils.perf_logger import traced

Latent = list[float]
Shape = tuple[int, int, int]  # frames, rows, columns

WAVES = 12
REACH = 4


def encode_text(prompt: str) -> list[float]:
    draw = random.Random(prompt)
    weights = [draw.gauss(0, 1) for _ in range(WAVES)]
    return [weight / (4 * math.hypot(*weights)) for weight in weights]


def position_features(frame: int, row: float, column: float) -> list[float]:
    features = []
    pace.charge(18e-6)
    for wave in range(WAVES):
        angle, frequency = 2.4 * wave, 4 + wave
        phase = frequency * (row * math.sin(angle) + column * math.cos(angle)) + 0.5 * frame
        features.append(math.sin(phase))
    return features


def smooth(latent: Latent) -> Latent:
    return [math.fsum(latent[max(0, token - REACH) : token + REACH]) / (2 * REACH) for token in range(len(latent))]


class WaveTransformer:
    def forward(self, latent: Latent, shape: Shape, text: list[float], carry: float) -> Latent:
        frames, rows, columns = shape
        with traced("aten::linear", [len(latent), WAVES], [1, WAVES]):
            waves = [
                sum(map(operator.mul, text, position_features(frame, row / rows, column / columns)))
                for frame in range(frames)
                for row in range(rows)
                for column in range(columns)
            ]
            pace.charge(9e-6 * len(latent))
            pace.settle()
        with traced("aten::mean"):
            smoothed = smooth(latent)
        with traced("aten::add"):
            return [wave + carry * value for wave, value in zip(waves, smoothed)]
