"""The metadata files, beyond a plain model_index.json, that SGLang reads before it loads a model. All values are made up."""

from __future__ import annotations

from typing import Any

from sglang.multimodal_gen.configs.models.dits import cosmos3_sim_auto, cosmos_dreams

CAMERA = "camera_front_wide_120fov"
CAMERA_RIG = {"cameras": [CAMERA], "rig_view_embedding": {"num_embeddings": 2, "camera_ids": {CAMERA: 0}, "lidar_id": 1}}
CHECKPOINT = {"schema_version": 1, "checkpoint_id": "stub", "checkpoint_iteration": 1, "checkpoint_hash": "1" * 64}
FIXED_STEP_SAMPLER = {"sample_type": "sde", "t_list": [1.0, 0.75, 0.5, 0.25], "num_train_timesteps": 1000}
LATENT_GEOMETRY = {"latent_patch_size": 2, "vae_spatial_compression_factor": 16, "temporal_compression_factor": 4}
INFERENCE_DEFAULTS = {"resolution": "480", "fps": 30, "guidance": 1.0, "control_guidance": 1.0}


def build_flux3_image_files(is_distilled: bool) -> dict[str, Any]:
    config = {
        "format_version": 1,
        "model": "stub",
        "quantization": None,
        "torch_dtype": "bfloat16",
        "dit": {
            "hidden": 128,
            "heads": 1,
            "depth": 1,
            "depth_single": 1,
            "mlp_ratio": 3.0,
            "axes_dim": [32] * 4,
            "theta": 10000,
            "in_channels": {"image": 128, "image_cond": 128, "text": 20480},
            "out_modes": ["image"],
            "flow_map": is_distilled,
        },
        "text_encoder": {"path": "text_encoder", "tokenizer": "tokenizer", "layers": [1], "pad_multiple": 8, "max_tokens": 512},
        "vae": {"path": "vae"},
        "sampler": {
            "steps": 4 if is_distilled else 50,
            "alpha": 3.0,
            "size": [1024, 1024],
            "guidance": None if is_distilled else 4,
        },
    }
    # SGLang checks only that these exist.
    placeholders = ("model.safetensors", "text_encoder/config.json", "tokenizer/config.json", "vae/config.json")
    return {"config.json": config, **{name: {} for name in placeholders}}


def build_h3_image_files() -> dict[str, Any]:
    release = {"schema_version": 1, "partition": "image", "tasks": ["t2i", "edit"], "pdd_fused_heads": "pdd/heads.safetensors"}
    return {
        "model_index.json": {"_minimax_h3": release, "vae": ["diffusers", "AutoencoderKL"]},
        "pdd/pdd_config.json": {"num_inference_steps": 4, "sigmas": [1.0, 0.75, 0.5, 0.25, 0.0]},
    }


def build_cosmos_multiview_config() -> dict[str, Any]:
    defaults = {
        **INFERENCE_DEFAULTS,
        "num_steps": 35,
        "shift": 10.0,
        "emphasize_control_in_prompt": False,
        "guidance_interval": None,
        "control_guidance_interval": None,
        "normalize_cfg": False,
    }
    contract = {**CAMERA_RIG, "cross_view_past_window_seconds": 0.0, "inference_defaults": defaults}
    return {"backbone_type": "cosmos3_multiview", "multiview": contract}


def build_cosmos_sim_auto_config() -> dict[str, Any]:
    artifact = {
        **CHECKPOINT,
        **CAMERA_RIG,
        "attention_mode": "multiview",
        "video_temporal_causal": True,
        "rgb": {**LATENT_GEOMETRY, "latent_channels": 48},
        "lidar": None,
        "lidar_latent_patch_size_hw": None,
        "chunk": {"frames_per_chunk": 2},
        "ring": {"cache_chunks": 2, "sink_chunks": 1},
        "replay": {**cosmos3_sim_auto._EXPECTED_REPLAY, "cross_view_past_window_seconds": 0.0},
        "prompt": {
            **cosmos3_sim_auto._EXPECTED_PROMPT,
            "text_sink_tokens": 0,
            "system_prompt_rgb": cosmos3_sim_auto.COSMOS3_SIM_AUTO_SYSTEM_PROMPT_RGB,
            "system_prompt_joint": cosmos3_sim_auto.COSMOS3_SIM_AUTO_SYSTEM_PROMPT_JOINT,
            "fractional_duration": False,
            "emphasize_control_in_prompt": False,
            "text_cache_max_len": 512,
        },
        "mrope": {**cosmos3_sim_auto._EXPECTED_MROPE, "temporal_modality_margin": 1, "base_fps": 24.0},
        "fixed_step_sampler_config": FIXED_STEP_SAMPLER,
        "inference_defaults": INFERENCE_DEFAULTS,
    }
    return {
        "backbone_type": "cosmos3_multiview",
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        cosmos3_sim_auto.COSMOS3_SIM_AUTO_ARTIFACT_KEY: artifact,
    }


def build_control_conditioning() -> dict[str, Any]:
    return {
        "mode": cosmos_dreams.CONTROL_VIDEO_CONDITIONING_MODE,
        "hints": ["depth"],
        "transfer_control_attention_mode": cosmos_dreams.TRANSFER_CONTROL_ATTENTION_MODE,
        "share_vision_temporal_positions": True,
        "system_prompt_id": cosmos_dreams.TRANSFER_SYSTEM_PROMPT_ID,
        "emphasize_control_in_prompt": False,
        "no_eviction": True,
    }


def build_action_conditioning() -> dict[str, Any]:
    """Build a one-embodiment action contract with the two SHA-256 digests that SGLang verifies."""
    transform = {"type": "affine", "offset": [0.0] * 9, "scale": [1.0] * 9, "forward_clamp": False}
    normalizer = {"schema_version": 1, "method": "identity", "transform": transform, "derivation": {}}
    normalizer_digest = cosmos_dreams.canonical_sha256(normalizer)
    embodiment = {"domain_id": 0, "raw_action_dim": 9, "layout": {}}
    contract = {
        "schema_version": cosmos_dreams.ACTION_CONTRACT_SCHEMA_VERSION,
        "action_tokens_per_frame": LATENT_GEOMETRY["temporal_compression_factor"],
        "model_action_dim": 64,
        "num_embodiment_domains": 1,
        "default_embodiment": "camera_pose",
        "padding": {"stage": cosmos_dreams.PADDING_STAGE_AFTER_NORMALIZATION, "value": 0.0},
    }
    hashed_contract = {**contract, "embodiments": {"camera_pose": {**embodiment, "normalizer_sha256": normalizer_digest}}}
    return {
        **contract,
        "mode": cosmos_dreams.ACTION_CONDITIONING_MODE,
        "embodiments": {"camera_pose": {**embodiment, "normalizer": {**normalizer, "transform_sha256": normalizer_digest}}},
        "contract_sha256": cosmos_dreams.canonical_sha256(hashed_contract),
    }


def build_cosmos_dreams_config(conditioning: dict[str, Any]) -> dict[str, Any]:
    artifact = {
        **CHECKPOINT,
        **LATENT_GEOMETRY,
        "chunk_size": 1,
        "window_frames": 8,
        "sink_frames": 1,
        "text_cache_max_len": 512,
        "attention_mode": cosmos_dreams.ATTENTION_MODE_THREE_WAY,
        "video_temporal_causal": True,
        "fixed_step_sampler_config": FIXED_STEP_SAMPLER,
        "temporal_modality_margin": 1,
        "unified_3d_mrope_reset_spatial_ids": True,
        "base_fps": 24.0,
        "enable_fps_modulation": True,
        "conditioning": conditioning,
    }
    return {cosmos_dreams.COSMOS_DREAMS_ARTIFACT_KEY: artifact}


def build_distilled_cosmos_files(transformer_config: dict[str, Any]) -> dict[str, Any]:
    scheduler_config = {"_class_name": "FlowMatchEulerDiscreteScheduler", "fixed_step_sampler_config": FIXED_STEP_SAMPLER}
    return {"transformer/config.json": transformer_config, "scheduler/scheduler_config.json": scheduler_config}


def build_metadata_files(model: str, pipeline: str) -> dict[str, Any]:
    """Return the JSON content of each file of `model`'s snapshot, by relative path."""
    match pipeline:
        case "Flux3ImagePipeline":
            return build_flux3_image_files(is_distilled=not model.endswith("-base"))
        case "MiniMaxH3ImagePipeline":
            return build_h3_image_files()
        case "Cosmos3MultiviewPipeline":
            return {"transformer/config.json": build_cosmos_multiview_config()}
        case "Cosmos3NanoSimAutoPipeline":
            return build_distilled_cosmos_files(build_cosmos_sim_auto_config())
        case "Cosmos3NanoSimBimanualPipeline":
            return build_distilled_cosmos_files(build_cosmos_dreams_config(build_action_conditioning()))
        case "Cosmos3NanoSimTransferPipeline":
            return build_distilled_cosmos_files(build_cosmos_dreams_config(build_control_conditioning()))
        case _:
            return {}
