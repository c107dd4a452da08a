"""Trace a small diffusion transformer and its decoder into the file named, and print PyTorch's own count of their FLOPs."""

import sys

import diffusers
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

transformer = diffusers.WanTransformer3DModel(num_layers=2, num_attention_heads=2, attention_head_dim=24, ffn_dim=80, text_dim=16)
decoder = diffusers.AutoencoderKLWan(z_dim=16, base_dim=4, dim_mult=[1, 1], num_res_blocks=1, temperal_downsample=[False]).decoder
enlarge = torch.nn.ConvTranspose3d(3, 5, 3, stride=2)


def generate() -> None:
    enlarge(decoder(transformer(torch.ones(1, 16, 3, 6, 8), torch.ones(1), torch.ones(1, 7, 16)).sample))


with torch.no_grad():
    with torch.profiler.profile(record_shapes=True, with_stack=True) as profiler:
        generate()
    profiler.export_chrome_trace(sys.argv[1])
    # The counter has no formula for the CPU's fused attention.
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        generate()
print(counter.get_total_flops())
