"""Answer each pair of RGB frames on stdin with their LPIPS (AlexNet) on stdout."""

import contextlib
import sys

with contextlib.redirect_stdout(sys.stderr):
    import lpips
    import torch

    network = lpips.LPIPS(net="alex", verbose=False)

while header := sys.stdin.buffer.readline():
    width, height = map(int, header.split())
    pixels = torch.frombuffer(bytearray(sys.stdin.buffer.read(6 * width * height)), dtype=torch.uint8)
    frames = pixels.view(2, 1, height, width, 3).permute(0, 1, 4, 2, 3).float() / 127.5 - 1
    with torch.inference_mode():
        print(network(frames[0], frames[1]).item(), flush=True)
