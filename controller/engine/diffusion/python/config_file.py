"""Turn the server settings of a --config file into flags, which the benchmark and an activation also take."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator
from typing import Any


def format_value(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def convert_to_flags(
    config: dict[str, Any], parser: argparse.ArgumentParser, prefix: str = ""
) -> Iterator[tuple[str, list[str]]]:
    """Yield each key with its flag and values. A key that no flag sets has no words."""
    actions = {action.dest: action for action in reversed(parser._actions) if action.option_strings}
    for key, value in config.items():
        name = prefix + str(key)
        action = actions.get(name)
        if value is None:
            continue
        if action is None and isinstance(value, dict) and name == "component_paths":
            yield from ((name, [f"--{component.replace('_', '-')}-path", path]) for component, path in value.items())
        elif action is None and isinstance(value, dict):
            yield from convert_to_flags(value, parser, name + ".")
        elif action is None:
            yield name, []
        elif action.nargs == 0:
            if value == action.const:
                yield name, [action.option_strings[0]]
        elif isinstance(value, list) and action.nargs in ("+", "*"):
            yield name, [action.option_strings[0], *map(format_value, value)]
        else:
            yield name, [action.option_strings[0], format_value(value)]
