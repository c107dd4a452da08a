"""The decoder: it enlarges the latent, and turns its values into indices of a palette."""

from __future__ import annotations

SCALE = 4
LEVELS = 128


def stretch(values: list[float]) -> list[float]:
    pairs = zip(values, values[1:] + values[-1:])
    return [left + (right - left) * part / SCALE for left, right in pairs for part in range(SCALE)]


def decode(latent: list[float], shape: tuple[int, int, int]) -> list[bytes]:
    frames, rows, columns = shape
    pictures = []
    for frame in range(frames):
        plane = latent[frame * rows * columns : (frame + 1) * rows * columns]
        tall = [stretch(plane[column::columns]) for column in range(columns)]
        pixels = [value for row in zip(*tall) for value in stretch(list(row))]
        pictures.append(bytes([int(LEVELS / 2 + (LEVELS / 2 - 1) * value / (1 + abs(value))) for value in pixels]))
    return pictures
