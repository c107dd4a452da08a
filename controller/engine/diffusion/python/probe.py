"""Run the user's entry point up to the moment when it would load the model, and report what it was asked for.

Reads {"entry", "args"} on stdin and writes JSON to the file named by the first argument.
"""

from __future__ import annotations

import argparse
import importlib
import json
import os
import shutil
import sys
from typing import Any

import config_file
import imports
import request_files
import settings
import traits
from refusal import Refusal

BENCHMARK = "sglang.multimodal_gen.benchmarks.bench_offline_throughput"
PATH_SUFFIXES = ("path", "paths", "dir", "file", "config")
# Where results go and how the process is reached are the controller's business.
TAKEN_OVER = frozenset(
    """output_dir output_file output_path output_file_name output_file_path save_output_dir save_output perf_dump_path
    return_file_paths_only return_frames profile num_profiled_timesteps profile_all_stages skip_warmup disable_tqdm
    port master_port scheduler_port nccl_port strict_ports log_level request_id""".split()  # noqa: SIM905
)
PROMPT_FILES = ("dataset_path", "prompt_path", "prompt_file_path")
# These guard the HTTP server, which an offline run does not start.
API_KEYS = ("api_key", "admin_api_key")
SCORED_COUNT = 5
MAX_SPARE_IMAGE_COUNT = 30
PLACEHOLDER_PROMPT = "probe"


class Reached(BaseException):
    """The entry point got as far as the probe needs."""


class Interception:
    """Stands in for the generator, and keeps what the entry point built."""

    def __init__(self, entry: str) -> None:
        self.entry = entry
        self.parser = argparse.ArgumentParser()
        self.namespace = argparse.Namespace()
        self.request: dict[str, Any] = {}
        self.server_args: Any = None

    def run(self, args: list[str]) -> None:
        from sglang.multimodal_gen.runtime.entrypoints.diffusion_generator import DiffGenerator

        parse = argparse.ArgumentParser.parse_known_args

        def parse_and_keep(parser: argparse.ArgumentParser, *rest: Any, **named: Any) -> Any:
            parser.usage = argparse.SUPPRESS
            parsed = parse(parser, *rest, **named)
            if len(parser._actions) > len(self.parser._actions):  # the full parser, not one that peeks
                self.parser, self.namespace = parser, parsed[0]
            return parsed

        def create(*positional: Any, **named: Any) -> Interception:
            self.server_args = named.get("server_args") or positional[0]
            if self.entry == "benchmark":
                raise Reached  # its next step may download a data set
            return self

        argparse.ArgumentParser.parse_known_args = parse_and_keep  # type: ignore[assignment,method-assign]
        DiffGenerator.from_server_args = DiffGenerator.from_pretrained = create
        sys.argv = ["sglang", *args] if self.entry == "benchmark" else ["sglang", "generate", *args]
        try:
            importlib.import_module(BENCHMARK if self.entry == "benchmark" else "sglang.cli.main").main()
        except Reached:
            return
        finally:
            argparse.ArgumentParser.parse_known_args = parse  # type: ignore[method-assign]
        raise Refusal("the command ended without asking for a generation")

    def generate(self, sampling_params_kwargs: dict[str, Any]) -> None:
        self.request = sampling_params_kwargs
        raise Reached

    def shutdown(self) -> None:
        pass

    def spell_out(self, flag: str) -> tuple[str, str | None]:
        """Return a flag's full spelling and its destination, which is None if the parser lacks it."""
        actions = self.parser._option_string_actions
        matches = [flag] if flag in actions else [name for name in actions if name.startswith(flag)]
        return (matches[0], actions[matches[0]].dest) if matches else (flag, None)


Option = tuple[str, list[str]]


def group_options(args: list[str]) -> list[Option]:
    grouped: list[Option] = []
    for word in args:
        flag, joined, value = word.partition("=")
        if word.startswith("--") and " " not in flag:
            grouped.append((flag, [value] if joined else []))
        elif grouped:
            grouped[-1][1].append(word)
        else:
            raise Refusal("its first argument follows no flag")
    return grouped


def resolve_paths(name: str, value: Any) -> Any:
    """Runs start in an empty directory, so a relative path has to be resolved where it was typed."""
    if isinstance(value, list):
        return [resolve_paths(name, item) for item in value]
    if isinstance(value, str) and name.endswith(PATH_SUFFIXES) and os.path.exists(value):
        return os.path.abspath(value)
    return value


def list_benchmark_requests(typed: dict[str, Any], task: Any, report: dict[str, Any]) -> list[dict[str, Any]]:
    from sglang.multimodal_gen.configs.sample.sampling_params import SamplingParams

    if typed.get("random_request_config"):
        raise Refusal("--random-request-config draws shapes at random; give one shape with --width and --height")
    if typed.get("batch_size", 1) != 1:
        report["notices"].append("--batch-size is dropped: the benchmark sends one request at a time whatever its value.")
    report["num_prompts"] = typed.get("num_prompts", 0)
    shared = {name: value for name, value in typed.items() if name in SamplingParams.__dataclass_fields__}
    dataset = report["prompt_file"]
    if dataset and typed.get("dataset") != "vbench" and not typed.get("request_manifest"):
        report["notices"].append("The benchmark reads --dataset-path only with --dataset vbench. This campaign reads it anyway.")
    if typed.get("request_manifest"):
        source = report["manifest"] = os.path.abspath(os.path.expanduser(typed["request_manifest"]))
        rows = request_files.read_manifest(source)
    elif task.accepts_image_input() and (os.path.isdir(dataset) or dataset.endswith(".json")):
        source = os.path.abspath(dataset)
        rows = request_files.read_image_dataset(source, task)
        report["spare_images"] = [row["image_path"][0] for row in rows[SCORED_COUNT:][:MAX_SPARE_IMAGE_COUNT]]
    else:
        return [shared]
    report["prompt_file"], report["prompt_source"], report["prompt_count"] = "", source, len(rows)
    rows, report["shape_row_counts"] = request_files.select_rows([{**shared, **row} for row in rows], SCORED_COUNT, source)
    report["prompts"] = [row.pop("prompt") for row in rows]
    return rows


def list_generate_requests(request: dict[str, Any], report: dict[str, Any]) -> list[dict[str, Any]]:
    prompts = request.get("prompt") or []
    prompts = [prompts] if isinstance(prompts, str) else prompts
    report["prompts"], report["prompt_count"] = prompts[:SCORED_COUNT], len(prompts)
    report["prompt_file"] = request.get("prompt_path") or report["prompt_file"]
    dropped = {"prompt", *PROMPT_FILES, *TAKEN_OVER}
    shared = {name: resolve_paths(name, value) for name, value in request.items() if name not in dropped}
    images = shared.get("image_path")
    if isinstance(images, list) and len(images) == len(prompts) > 1:  # SGLang pairs them
        return [{**shared, "image_path": [image]} for image in images[:SCORED_COUNT]]
    return [shared]


def expand_config(given: list[Option], interception: Interception, report: dict[str, Any]) -> list[Option]:
    """Replace --config with the flags that its server settings stand for. The request already has its sampling values."""
    path = getattr(interception.namespace, "config", None)
    if not path:
        return given
    report["config"] = os.path.abspath(path)
    typed = {interception.spell_out(flag)[1] for flag, _ in given}
    config = type(interception.server_args).load_config_file(path) or {}
    expanded = [option for option in given if interception.spell_out(option[0])[1] != "config"]
    for name, words in config_file.convert_to_flags(config, settings.build_server_parser()):
        if words and name not in (*typed, *API_KEYS):
            expanded.append((words[0], words[1:]))
        elif name not in typed and name.partition(".")[0] not in interception.request:
            report["notices"].append(f"The key {name} of {path} is dropped: an offline run does not use it.")
    return expanded


def check_same_settings(expected: Any, actual: Any) -> None:
    """Refuse frozen flags that resolve to other settings than the user's command did."""
    ignored = {*TAKEN_OVER, *PROMPT_FILES}
    resolved = settings.describe_server(actual)
    for name, value in settings.describe_server(expected).items():
        field = name.rpartition(".")[2]
        if field not in ignored and not field.endswith((*PATH_SUFFIXES, "port", "ports", "name")) and value != resolved.get(name):
            raise Refusal(f"the command sets {name}, and no server flag of the benchmark reproduces that; remove the setting")


def find_ffmpeg() -> str:
    try:
        import imageio_ffmpeg
    except ImportError:
        return shutil.which("ffmpeg") or ""
    return str(imageio_ffmpeg.get_ffmpeg_exe())


def run_probe(entry: str, args: list[str]) -> dict[str, Any]:
    import sglang
    from sglang.multimodal_gen.runtime.platforms import current_platform

    report: dict[str, Any] = {"source": sglang.__file__, "server_args": [], "taken_over": [], "prompt_file": "", "notices": []}
    given = group_options(args)
    # People add --output-dir, which no SGLang parser has.
    accepted = [(flag, values) for flag, values in given if flag != "--output-dir"]
    interception = Interception(entry)
    interception.run([word for flag, values in accepted for word in (flag, *values)])

    task = interception.server_args.pipeline_config.task_type
    traits.check_task(task)

    server_flags = settings.build_server_parser()._option_string_actions
    typed: dict[str, Any] = {}
    for abbreviation, values in expand_config(given, interception, report):
        flag, destination = interception.spell_out(abbreviation)
        name = destination or flag[2:].replace("-", "_")
        if name in TAKEN_OVER:
            report["taken_over"].append(flag)
        elif name in PROMPT_FILES:
            report["prompt_file"] = values[0]
        elif flag in server_flags or destination is None:
            report["server_args"] += [flag, *resolve_paths(name, values)]
        else:
            typed[name] = getattr(interception.namespace, name, None)

    if entry == "benchmark":
        rows = list_benchmark_requests(typed, task, report)
        report["benchmark_defaults"] = {
            name: interception.parser.get_default(name) for name in ("width", "height", "num_frames", "num_inference_steps")
        }
    else:
        rows = list_generate_requests(interception.request, report)
        check_carried(typed, interception.request)
    if task.requires_image_input() and not all(row.get("image_path") for row in rows):
        raise Refusal(
            f"this model ({task.name}) needs input images; give a directory of them as --dataset-path, "
            "a --request-manifest with image_paths, or sglang generate --image-path"
        )

    server_args = settings.resolve_server_args(report["server_args"])
    check_same_settings(interception.server_args, server_args)
    report["typed"] = rows
    report["defaults"] = [traits.pin_defaults(server_args, {"prompt": PLACEHOLDER_PROMPT, **row}) for row in rows]
    first_request = {"prompt": PLACEHOLDER_PROMPT, **rows[0], **report["defaults"][0]}
    settings.check_admission(server_args, first_request)
    report["traits"] = traits.describe_traits(server_args, first_request)
    report["server"] = settings.describe_fields(server_args)
    # PyTorch calls AMD's devices cuda too, and NVML cannot see those.
    is_rocm = getattr(current_platform, "is_rocm", bool)()
    report["platform"], report["ffmpeg"] = "rocm" if is_rocm else current_platform.device_type, find_ffmpeg()
    report["offer"] = settings.list_capabilities()
    return report


def check_carried(typed: dict[str, Any], request: dict[str, Any]) -> None:
    """Refuse a flag that only `sglang generate` has and that is no sampling value: runs would go without it."""
    from sglang.multimodal_gen.configs.sample.sampling_params import SamplingParams

    sampling = argparse.ArgumentParser()
    SamplingParams.add_cli_args(sampling)
    for name in typed.keys() - {action.dest for action in sampling._actions} - request.keys():
        raise Refusal(
            f"--{name.replace('_', '-')} exists only in `sglang generate`, so the benchmark could not repeat it; "
            "give its settings as server or sampling flags"
        )


def probe_or_refuse(entry: str, args: list[str]) -> Any:
    """Return the report as JSON. A parser that refuses the command exits, and says why on stderr."""
    try:
        return settings.convert_to_json(run_probe(entry, args))
    except Refusal as refusal:
        return {"error": str(refusal)}
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}


def main() -> None:
    path, question = sys.argv[1], json.load(sys.stdin)
    imports.disable_editable_sglang()
    report = probe_or_refuse(question["entry"], question["args"])
    with open(path, "w", encoding="utf-8") as file:
        json.dump(report, file)


if __name__ == "__main__":
    main()
