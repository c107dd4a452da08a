"""Write tiny random-weight models under their real names, so that real commands work unchanged. Usage: models.py HUB_CACHE"""

from __future__ import annotations

import string
import sys
from pathlib import Path
from typing import Any

import diffusers
import torch
import transformers
from hub_cache import create_snapshot

TEXT_CHANNELS = 64
T5_SIZES = {"d_model": TEXT_CHANNELS, "d_ff": 128, "d_kv": 16, "num_heads": 4, "num_layers": 2, "vocab_size": 32128}


def load_t5_tokenizer() -> Any:
    return transformers.AutoTokenizer.from_pretrained("google-t5/t5-small")


def amplify_text_embedder(embedder: Any, gain: float) -> None:
    """Scale a two-layer embedder by `gain` and zero its biases; otherwise all prompts give nearly the same output."""
    embedder.linear_2.weight *= gain
    embedder.linear_1.bias.zero_()
    embedder.linear_2.bias.zero_()


def smooth_decoder(decoder: Any, gain: float) -> None:
    """Make every convolution a box filter. Random filters give noise, on which H.264 and SSIM behave atypically."""
    for convolution in decoder.modules():
        if isinstance(convolution, (torch.nn.Conv2d, torch.nn.Conv3d)):
            convolution.weight[...] = convolution.weight.mean(dim=(-1, -2), keepdim=True)
            torch.nn.init.zeros_(convolution.bias)
    decoder.conv_out.weight *= gain


def build_wan_expert(**sizes: int) -> Any:
    expert = diffusers.WanTransformer3DModel(attention_head_dim=64, text_dim=TEXT_CHANNELS, **sizes)
    amplify_text_embedder(expert.condition_embedder.text_embedder, gain=100)
    return expert


def build_wan_components(**expert_sizes: int) -> dict[str, Any]:
    text_encoder = transformers.UMT5EncoderModel(transformers.UMT5Config(**T5_SIZES))
    vae = diffusers.AutoencoderKLWan(z_dim=16, base_dim=8, dim_mult=[1] * 4, num_res_blocks=1)
    smooth_decoder(vae.decoder, gain=2)
    return {
        "tokenizer": load_t5_tokenizer(),
        "text_encoder": text_encoder,
        "vae": vae,
        "transformer": build_wan_expert(**expert_sizes),
        "transformer_2": build_wan_expert(**expert_sizes),
        "scheduler": diffusers.UniPCMultistepScheduler(use_flow_sigmas=True, flow_shift=3.0, prediction_type="flow_prediction"),
    }


def build_wan_text_to_video() -> Any:
    components = build_wan_components(num_layers=8, num_attention_heads=4, ffn_dim=1024)
    return diffusers.WanPipeline(**components, boundary_ratio=0.875)


def build_wan_image_to_video() -> Any:
    # The 36 input channels are 16 of noise, 4 of the frame mask and 16 of the encoded image.
    components = build_wan_components(num_layers=4, num_attention_heads=4, ffn_dim=512, in_channels=36)
    return diffusers.WanImageToVideoPipeline(**components, boundary_ratio=0.9)


def build_clip_components() -> dict[str, Any]:
    """Build a CLIP text encoder and a tokenizer that has one token per character."""
    characters = string.ascii_lowercase + string.digits + string.punctuation
    tokens = ["<|startoftext|>", "<|endoftext|>", *characters, *(f"{character}</w>" for character in characters)]
    config = transformers.CLIPTextConfig(
        vocab_size=len(tokens),
        hidden_size=TEXT_CHANNELS,
        projection_dim=TEXT_CHANNELS,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=2,
        bos_token_id=0,
        eos_token_id=1,
    )
    vocabulary = {token: index for index, token in enumerate(tokens)}
    return {
        "tokenizer": transformers.CLIPTokenizer(vocab=vocabulary, merges=[], model_max_length=77),
        "text_encoder": transformers.CLIPTextModel(config),
    }


def build_flux() -> Any:
    transformer = diffusers.FluxTransformer2DModel(
        num_layers=1,
        num_single_layers=3,
        num_attention_heads=2,
        attention_head_dim=128,
        joint_attention_dim=TEXT_CHANNELS,
        pooled_projection_dim=TEXT_CHANNELS,
    )
    amplify_text_embedder(transformer.time_text_embed.text_embedder, gain=100)
    vae = diffusers.AutoencoderKL(
        down_block_types=["DownEncoderBlock2D"] * 4,
        up_block_types=["UpDecoderBlock2D"] * 4,
        block_out_channels=[8] * 4,
        norm_num_groups=2,
        latent_channels=16,
        sample_size=1024,
        scaling_factor=0.3611,
        shift_factor=0.1159,
        use_quant_conv=False,
        use_post_quant_conv=False,
    )
    smooth_decoder(vae.decoder, gain=2)
    return diffusers.FluxPipeline(
        **build_clip_components(),
        tokenizer_2=load_t5_tokenizer(),
        text_encoder_2=transformers.T5EncoderModel(transformers.T5Config(**T5_SIZES, feed_forward_proj="gated-gelu")),
        vae=vae,
        transformer=transformer,
        scheduler=diffusers.FlowMatchEulerDiscreteScheduler(),
    )


BUILDERS = {
    "Wan-AI/Wan2.2-T2V-A14B-Diffusers": build_wan_text_to_video,
    "Wan-AI/Wan2.2-I2V-A14B-Diffusers": build_wan_image_to_video,
    "black-forest-labs/FLUX.1-schnell": build_flux,
}


def write_models(hub_directory: Path) -> None:
    for model, build_pipeline in BUILDERS.items():
        torch.manual_seed(0)
        build_pipeline().save_pretrained(create_snapshot(hub_directory, model))


if __name__ == "__main__":
    with torch.no_grad():
        write_models(Path(sys.argv[1]))
