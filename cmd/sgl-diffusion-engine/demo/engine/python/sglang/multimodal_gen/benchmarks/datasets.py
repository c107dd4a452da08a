from __future__ import annotations

import argparse
from pathlib import Path


class VBenchDataset:
    """The pictures of a directory, each with its name as the prompt."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.items = [{"prompt": path.stem, "image_path": str(path)} for path in sorted(Path(args.dataset_path).glob("*.png"))]
