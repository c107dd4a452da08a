from __future__ import annotations

import contextlib
import gzip
import json
import os
import time
from collections.abc import Iterator
from typing import Any

OPERATORS: list[tuple[str, float, float, list[list[int]]]] = []


@contextlib.contextmanager
def traced(name: str, *shapes: list[int]) -> Iterator[None]:
    """Note a piece of work under the name that PyTorch has for its like."""
    start = time.perf_counter()
    yield
    OPERATORS.append((name, start, time.perf_counter() - start, list(shapes)))


class Timings:
    def __init__(self) -> None:
        OPERATORS.clear()
        self.started = time.perf_counter()
        self.stages: dict[str, tuple[float, float]] = {}
        self.steps: list[float] = []

    def milliseconds(self) -> float:
        return 1000 * (time.perf_counter() - self.started)

    @contextlib.contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = self.milliseconds()
        yield
        self.stages[name] = (start, self.milliseconds() - start)

    @contextlib.contextmanager
    def step(self) -> Iterator[None]:
        start = self.milliseconds()
        yield
        self.steps.append(self.milliseconds() - start)

    def metrics(self) -> dict[str, Any]:
        stages = {name: length for name, (_, length) in self.stages.items()}
        return {"total_duration_ms": self.milliseconds(), "steps": self.steps, "stages": stages}

    def write_trace(self, request_id: str) -> None:
        folder = os.environ.get("SGLANG_DIFFUSION_TORCH_PROFILER_DIR", "logs")
        os.makedirs(folder, exist_ok=True)
        event = {"ph": "X", "cat": "user_annotation", "pid": os.getpid(), "tid": 0}
        events = [
            {**event, "name": f"STAGE {name}", "ts": 1000 * start, "dur": 1000 * length}
            for name, (start, length) in self.stages.items()
        ]
        for name, start, length, shapes in OPERATORS:
            times = {"ts": 1e6 * (start - self.started), "dur": 1e6 * length}
            events.append({**event, **times, "cat": "cpu_op", "name": name, "args": {"Input Dims": shapes}})
        with gzip.open(os.path.join(folder, f"{request_id}-rank-0.trace.json.gz"), "wt") as trace:
            json.dump({"traceEvents": events}, trace)
