"""Log the code and files that a process accesses. The shim reads the log and classifies its entries."""

from __future__ import annotations

import json
import os
import re
import sys
from types import FrameType
from typing import Any

ACCESS_LOG_VARIABLE = "SGL_DIFFUSION_ACCESS_LOG"
WRITING = os.O_WRONLY | os.O_RDWR
MOVES = frozenset({"os.rename", "os.link"})
COMMANDS = frozenset({"subprocess.Popen", "os.posix_spawn", "os.exec", "os.system"})
EVENTS = MOVES | COMMANDS | {"open", "exec", "import", "ctypes.dlopen", "sqlite3.connect", "os.putenv"}
BYTECODE = re.compile(r"(.*/)__pycache__/([^/]+)\.cpython-\d+(\.opt-\d)?\.pyc(\.\d+)?")


def is_bytecode(path: str) -> bool:
    match = BYTECODE.fullmatch(path)
    return match is not None and os.path.exists(f"{match[1]}{match[2]}.py")


def is_import(frame: FrameType | None) -> bool:
    """Report whether the frame that opens a file is reading a module's source in order to compile it."""
    caller = frame and frame.f_back
    return (
        caller is not None and caller.f_code.co_name == "get_code" and caller.f_code.co_filename.startswith("<frozen importlib")
    )


def list_named_files(command: Any) -> list[str]:
    """Another program's reads are out of sight, but its command line names most of them."""
    arguments = command if isinstance(command, (list, tuple)) else [command]
    texts = [os.fsdecode(argument) for argument in arguments if isinstance(argument, (str, bytes, os.PathLike))]
    words = [word.strip("'\"") for text in texts for word in text.split()]
    return [word for word in texts + words if os.path.isfile(word)]


def install_hooks() -> None:
    access_log = os.open(os.environ[ACCESS_LOG_VARIABLE], os.O_WRONLY | os.O_APPEND)
    seen: set[tuple[str, str]] = set()
    may_write_bytecode = not sys.dont_write_bytecode

    def log_access(kind: str, subject: str) -> None:
        # A write may matter in one stage of the run and not in another, so each one is noted.
        if kind == "write" or (kind, subject) not in seen:
            seen.add((kind, subject))
            os.write(access_log, json.dumps([kind, subject]).encode() + b"\n")

    def log_path(kind: str, path: object) -> None:
        if isinstance(path, (str, bytes, os.PathLike)):
            name = os.fsdecode(path)
            if not is_bytecode(name):
                log_access(kind, os.path.abspath(name))
                if kind != "write":
                    log_access(kind, os.path.realpath(name))  # a link may be gone when the shim reads the log
            elif kind == "write" and not may_write_bytecode:
                log_access("bytecode", os.path.abspath(name))

    def hook(event: str, args: tuple[Any, ...]) -> None:
        if event not in EVENTS:
            return
        if event == "open":
            if args[2] & WRITING:
                log_path("write", args[0])
            elif not is_import(sys._getframe().f_back):
                log_path("read", args[0])
        elif event == "exec":
            log_path("code", getattr(args[0], "co_filename", None))
        elif event == "import":
            log_path("code", args[1])
        elif event == "ctypes.dlopen":
            log_path("code", args[0])
        elif event == "sqlite3.connect":
            log_path("write", args[0])
        elif event == "os.putenv":
            # Only the choice of devices: another variable's value may be a secret.
            if args[0].endswith(b"_VISIBLE_DEVICES"):
                log_access("variable", os.fsdecode(b"=".join(args)))
        elif event in MOVES:
            log_path("read", args[0])
            log_path("write", args[1])
        else:
            for path in list_named_files(args[0] if event == "os.system" else args[1]):
                log_path("read", path)

    for module in list(sys.modules.values()):
        log_path("code", getattr(module, "__file__", None))
    sys.addaudithook(hook)
