"""Save frames of palette indices: one as a PNG, several as a GIF."""

from __future__ import annotations

import os
import struct
import zlib

from sglang.multimodal_gen.configs.sample.sampling_params import SamplingParams

PALETTE = bytes(channel for level in range(128) for channel in (2 * level, 40 + level + level // 2, 200 - level))
PNG_EFFORT = 6


def png(frame: bytes, width: int, height: int) -> bytes:
    rows = b"".join(b"\0" + frame[start : start + width] for start in range(0, len(frame), width))
    header = b"IHDR" + struct.pack(">2I5B", width, height, 8, 3, 0, 0, 0)
    chunks = (header, b"PLTE" + PALETTE, b"IDAT" + zlib.compress(rows, PNG_EFFORT), b"IEND")
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def gif(frames: list[bytes], width: int, height: int, fps: int) -> bytes:
    parts = [b"GIF89a", struct.pack("<2H3B", width, height, 0xF6, 0, 0), PALETTE]
    for frame in frames:
        parts.append(b"\x21\xf9\x04\0" + struct.pack("<H", 100 // fps) + b"\0\0")
        parts.append(b"\x2c" + struct.pack("<4H", 0, 0, width, height) + b"\0\x07")
        # With 128 colours a code is one byte, as long as the table is cleared before it grows.
        runs = (frame[start : start + 120] for start in range(0, len(frame), 120))
        parts += [bytes([len(run) + 1, 128]) + run for run in runs]
        parts.append(b"\x01\x81\0")
    return b"".join(parts) + b"\x3b"


def output_path(request: SamplingParams) -> str:
    return os.path.join(request.output_path, request.output_file_name + (".gif" if request.num_frames > 1 else ".png"))


def save(frames: list[bytes], request: SamplingParams) -> None:
    os.makedirs(request.output_path, exist_ok=True)
    size = (request.width, request.height)
    with open(output_path(request), "wb") as file:
        file.write(gif(frames, *size, request.fps) if request.num_frames > 1 else png(frames[0], *size))
