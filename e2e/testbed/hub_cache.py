"""The layout of a Hugging Face hub cache that works with HF_HUB_OFFLINE=1."""

from __future__ import annotations

from pathlib import Path

DEFAULT_REVISION = "0" * 40


def create_snapshot(hub_directory: Path, model: str, revision: str = DEFAULT_REVISION) -> Path:
    """Create the snapshot directory of `model` at `revision`, point the main branch at it, and return it."""
    entry = hub_directory / ("models--" + model.replace("/", "--"))
    snapshot = entry / "snapshots" / revision
    snapshot.mkdir(parents=True, exist_ok=True)
    (entry / "refs").mkdir(exist_ok=True)
    (entry / "refs/main").write_text(revision)
    return snapshot
