"""Compare two videos with scikit-image and the lpips package, as `compare` is meant to."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator
from typing import Any

import imageio_ffmpeg
import numpy
from skimage.metrics import peak_signal_noise_ratio, structural_similarity


def frames(path: str) -> Iterator[Any]:
    reader = imageio_ffmpeg.read_frames(path)
    width, height = next(reader)["size"]
    for data in reader:
        yield numpy.frombuffer(data, numpy.uint8).reshape(height, width, 3)


def mean_lpips(baseline: str, candidate: str) -> float:
    import lpips

    network = lpips.LPIPS(net="alex", verbose=False)
    pairs = zip(frames(baseline), frames(candidate))
    return float(numpy.mean([network(lpips.im2tensor(a), lpips.im2tensor(b)).item() for a, b in pairs]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline")
    parser.add_argument("candidate")
    parser.add_argument("--lpips", action="store_true")
    args = parser.parse_args()
    ssim, psnr = [], []
    for a, b in zip(frames(args.baseline), frames(args.candidate)):
        ssim.append(structural_similarity(a, b, channel_axis=2))
        psnr.append(peak_signal_noise_ratio(a, b))
    result = {"ssim": numpy.mean(ssim), "worst_frame_ssim": min(ssim), "psnr": numpy.mean(psnr)}
    if args.lpips:
        result["lpips"] = mean_lpips(args.baseline, args.candidate)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
