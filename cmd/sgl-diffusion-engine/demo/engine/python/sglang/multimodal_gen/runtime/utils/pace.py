"""Stands in for an accelerator: each piece of work takes a set time, so that a busy processor changes no verdict."""

from time import monotonic, sleep

from sglang.multimodal_gen.runtime.utils.perf_logger import OPERATORS

due = owed = 0.0


def charge(seconds: float) -> None:
    global owed
    owed += seconds


def settle() -> None:
    """Sleep to a running deadline, so that one late wake-up is made up by the next."""
    global due, owed
    if not OPERATORS:  # a new request
        due = monotonic()
    due, owed = due + owed, 0.0
    sleep(max(0, due - monotonic()))
