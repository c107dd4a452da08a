"""Lay out an installed SGLang package as its repository. Usage: checkout.py PACKAGE_DIRECTORY VERSION REPOSITORY"""

from __future__ import annotations

import compileall
import shutil
import sys
from pathlib import Path

GITIGNORE = "__pycache__/\n_version.py\n*.so\n*.egg-info/\n*.log\n.cache/\noutputs/\n"
# With a package search that is not a plain src layout, setuptools makes an editable install a finder hook, not a path entry.
PYPROJECT = """\
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"

[project]
name = "sglang"
version = "{version}"

[project.scripts]
sglang = "sglang.cli.main:main"

[tool.setuptools.packages.find]
include = ["sglang*"]
exclude = ["sglang.kernels.aot*"]
"""


def remove_memory_queries(package: Path) -> None:
    """Remove the benchmark's two peak-memory calls, which fail on a CPU and lie outside the timed region."""
    benchmark = package / "multimodal_gen/benchmarks/bench_offline_throughput.py"
    text = benchmark.read_text()
    for function_name in ("reset_peak_memory_stats", "max_memory_allocated"):
        text = text.replace(f"torch.get_device_module().{function_name}()", "0")
    benchmark.write_text(text)


def write_checkout(installed_package: Path, version: str, repository: Path) -> None:
    package = repository / "python/sglang"
    # copytree keeps modification times, so the copied bytecode stays valid and compileall fills only the gaps.
    shutil.copytree(installed_package, package)
    (repository / ".gitignore").write_text(GITIGNORE)
    (repository / "python/pyproject.toml").write_text(PYPROJECT.format(version=version))
    remove_memory_queries(package)
    compileall.compile_dir(package, quiet=2)


if __name__ == "__main__":
    write_checkout(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
