"""Keep an editable installation from serving modules that the tree under test lacks."""

from __future__ import annotations

import sys


def disable_editable_sglang() -> None:
    """Remove SGLang from setuptools' import hooks. Its built files are linked into the tree under test instead."""
    for finder in sys.meta_path:
        mapping = getattr(sys.modules.get(getattr(finder, "__module__", "")), "MAPPING", None)
        if isinstance(mapping, dict):
            for package in [name for name in mapping if name.partition(".")[0] == "sglang"]:
                del mapping[package]
