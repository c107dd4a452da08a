"""Write seeded input images, each named by its prompt. Usage: input_images.py OUTPUT_DIRECTORY"""

from __future__ import annotations

import random
import sys
from pathlib import Path

from PIL import Image, ImageDraw

SQUARE = (128, 128)
LANDSCAPE = (160, 96)
SIZE_BY_PROMPT = {
    "A balloon drifts over a valley": SQUARE,
    "A candle flickers beside a window": SQUARE,
    "A ferry crosses a grey harbour": LANDSCAPE,
    "A fox trots through tall grass": SQUARE,
    "Leaves circle in a fountain": SQUARE,
    "Steam rises from a teapot": SQUARE,
    "Waves break on a pebble beach": LANDSCAPE,
    "Windmills turn at dusk": SQUARE,
}


def write_image(path: Path, size: tuple[int, int]) -> None:
    """Write a PNG of coloured discs, seeded by the file name of `path`."""
    generator = random.Random(path.name)
    image = Image.new("RGB", size, tuple(generator.randbytes(3)))
    canvas = ImageDraw.Draw(image)
    for _ in range(10):
        centre = (generator.randrange(size[0]), generator.randrange(size[1]))
        canvas.circle(centre, radius=generator.randrange(10, 32), fill=tuple(generator.randbytes(3)))
    image.save(path)


def write_images(output_directory: Path) -> None:
    output_directory.mkdir(parents=True, exist_ok=True)
    for prompt, size in SIZE_BY_PROMPT.items():
        write_image(output_directory / f"{prompt}.png", size)


if __name__ == "__main__":
    write_images(Path(sys.argv[1]))
