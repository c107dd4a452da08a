"""Digest Python sources without their comments and layout: base64 sources in on stdin, one result each out."""

from __future__ import annotations

import ast
import base64
import hashlib
import json
import sys


def fingerprint(source: bytes) -> dict[str, str]:
    try:
        return {"digest": hashlib.sha256(ast.dump(ast.parse(source)).encode()).hexdigest()}
    except (SyntaxError, ValueError) as error:
        return {"digest": hashlib.sha256(source).hexdigest(), "error": str(error).replace("<unknown>, ", "")}


json.dump([fingerprint(base64.b64decode(source or "")) for source in json.load(sys.stdin)], sys.stdout)
