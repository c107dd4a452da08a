"""Run the engine's own Python on many models, with one import of SGLang. Its directory must be on PYTHONPATH.

Usage: resolve_models.py probe|resolve INPUT OUTPUT

Each line of INPUT is a JSON job, and gets one JSON line in OUTPUT:
  probe    {"args"} -> the probe's report
  resolve  {"server_args", "requests"} -> {"error"}
"""

from __future__ import annotations

import json
import os
import sys
from typing import Any

import probe
import settings


def run_probe(job: dict[str, Any]) -> Any:
    return probe.probe_or_refuse("generate", job["args"])


def run_resolve(job: dict[str, Any]) -> Any:
    server_args = settings.resolve_server_args(job["server_args"])
    for request in job["requests"]:
        settings.check_admission(server_args, request)
    return {"error": ""}


def main(action: str, input_path: str, output_path: str) -> None:
    with open(input_path, encoding="utf-8") as file:
        jobs = [json.loads(line) for line in file]
    run_job = {"probe": run_probe, "resolve": run_resolve}[action]
    run_job(jobs[0])  # SGLang imports its pipelines on first use, which the forks then share
    for job in jobs:
        # A model's configuration may set variables, so each job gets a process.
        if os.fork() == 0:
            try:
                result = run_job(job)
            except (Exception, SystemExit) as error:
                result = {"error": f"{type(error).__name__}: {error}"}
            with open(output_path, "a", encoding="utf-8") as output:
                print(json.dumps(result), file=output)
            os._exit(0)
        os.wait()


if __name__ == "__main__":
    main(*sys.argv[1:])
