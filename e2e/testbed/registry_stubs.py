"""Write an offline hub cache in which every model of SGLang's registry resolves without weights.

Usage: registry_stubs.py DIRECTORY

Writes DIRECTORY/hub, to be used as HF_HUB_CACHE, and input files in DIRECTORY/inputs. Prints one JSON line per model:
{"model", "task", "args"}, where `task` names its ModelTaskType and `args` holds the flags that `sglang generate` needs
besides --model-path and --prompt.
"""

from __future__ import annotations

import contextlib
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import imageio_ffmpeg
from hub_cache import DEFAULT_REVISION, create_snapshot
from input_images import write_image

# SGLang logs to the stream that is sys.stdout while it is imported.
with contextlib.redirect_stdout(sys.stderr):
    from registry_metadata import CAMERA, build_metadata_files
    from sglang.multimodal_gen import registry
    from sglang.multimodal_gen.runtime.utils.model_overlay import BUILTIN_MODEL_OVERLAY_REGISTRY

# One name for each configuration that has a detector but no registered hub path.
DETECTED_MODELS = {
    "zai-org/GLM-Image": "GlmImagePipelineConfig",
    "example/video-1.5-i2v": "HunyuanVideo15I2VPipelineConfig",
    "example/video-1.5-t2v": "HunyuanVideo15PipelineConfig",
    "robbyant/lingbot-video-moe": "LingBotVideoMoEPipelineConfig",
    "OpenMOSS-Team/MOVA-360p": "MOVA360PConfig",
    "OpenMOSS-Team/MOVA-720p": "MOVA720PConfig",
}
# The _class_name in model_index.json, which the registry does not hold. The first pattern found in the model's name applies.
PIPELINE_BY_PATTERN = {
    r"Anima-": "AnimaModularPipeline",
    r"Cosmos3.*Sim-Auto": "Cosmos3NanoSimAutoPipeline",
    r"Cosmos3.*Sim-Bimanual": "Cosmos3NanoSimBimanualPipeline",
    r"Cosmos3.*Sim-": "Cosmos3NanoSimTransferPipeline",
    r"Cosmos3.*Transfer-Auto": "Cosmos3MultiviewPipeline",
    r"Cosmos3": "Cosmos3OmniDiffusersPipeline",
    r"ERNIE": "ErnieImagePipeline",
    r"FLUX\.1": "FluxPipeline",
    r"FLUX\.2-klein": "Flux2KleinPipeline",
    r"FLUX\.2": "Flux2Pipeline",
    r"GLM-Image": "GlmImagePipeline",
    r"Helios-Distilled|Helios-Mid": "HeliosPyramidPipeline",
    r"Helios": "HeliosPipeline",
    r"video-1\.5.*i2v": "HunyuanVideo15ImageToVideoPipeline",
    r"video-1\.5": "HunyuanVideo15Pipeline",
    r"Hunyuan": "HunyuanVideoPipeline",
    r"Hy-Nomas": "NomasPipeline",
    r"Ideogram-4\.6": "Ideogram46Pipeline",
    r"Ideogram-4": "Ideogram4Pipeline",
    r"JoyAI-Echo": "JoyEchoPipeline",
    r"JoyAI-Image": "JoyImageEditPipeline",
    r"Kandinsky.*VSR": "Kandinsky6SRPipeline",
    r"Kandinsky": "Kandinsky6TI2VAPipeline",
    r"Krea-2": "Krea2Pipeline",
    r"lingbot-video": "LingBotVideoPipeline",
    r"lingbot-vla": "LingBotVLA2Pipeline",
    r"lingbot-world": "LingBotWorldCausalDMDPipeline",
    r"LLaDA": "LLaDAImagePipeline",
    r"LongCat-Image-Edit": "LongCatImageEditPipeline",
    r"LongCat": "LongCatImagePipeline",
    r"LongLive": "LongLive2Pipeline",
    r"LTX-2": "LTX2Pipeline",
    r"MiniMax-H3-Image": "MiniMaxH3ImagePipeline",
    r"MOSS-Image": "MOSSImagePipeline",
    r"Motubrain2": "Motubrain2Pipeline",
    r"MOVA": "MOVA",
    r"Qwen-Image-2\.1": "QwenImage21Pipeline",
    r"Qwen-Image-Edit-|FireRed": "QwenImageEditPlusPipeline",
    r"Qwen-Image-Edit": "QwenImageEditPipeline",
    r"Qwen-Image-Layered": "QwenImageLayeredPipeline",
    r"Qwen-Image": "QwenImagePipeline",
    r"SANA-Video": "SanaVideoPipeline",
    r"SANA-WM": "SanaWMTwoStagePipeline",
    r"SANA": "SanaPipeline",
    r"stable-diffusion-3": "StableDiffusion3Pipeline",
    r"Wan.*Animate": "WanAnimate2Pipeline",
    r"Wan.*S2V": "WanSpeechToVideoPipeline",
    r"TurboWan.*-I2V": "WanImageToVideoDmdPipeline",
    r"TurboWan|FastWan": "WanDMDPipeline",
    r"Wan.*-(I2V|InP)": "WanImageToVideoPipeline",
    r"Wan": "WanPipeline",
    r"Z-Image": "ZImagePipeline",
}
# Pipelines that need an input which their task type declares optional.
IMAGE_INPUT_PIPELINES = {"SanaWMTwoStagePipeline"}
VIDEO_INPUT_PIPELINES = {"Kandinsky6SRPipeline", "WanAnimate2Pipeline"}
H3_VIDEO_PIPELINES = {"MiniMaxH3Pipeline", "FastH3Pipeline", "VDNH3Pipeline", "PikaH3FlexPipeline", "PiH3Pipeline"}


class InputFiles:
    """Small media files in `directory`, generated on construction."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self.directory = directory
        self.image = str(directory / "image.png")
        self.video = str(directory / "video.mp4")
        self.audio = str(directory / "audio.wav")
        write_image(Path(self.image), (256, 256))
        ffmpeg = [imageio_ffmpeg.get_ffmpeg_exe(), "-nostdin", "-y", "-v", "error", "-f", "lavfi", "-i"]
        subprocess.run([*ffmpeg, "testsrc2=size=256x256:rate=24:duration=2", "-pix_fmt", "yuv420p", self.video], check=True)
        subprocess.run([*ffmpeg, "sine=sample_rate=16000:duration=2", self.audio], check=True)


def write_json(path: Path, content: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


def write_file_listing(snapshot: Path) -> None:
    """Cache the file listing of `snapshot`. Without it, snapshot_download asks the hub about a pinned revision even offline."""
    paths = [path for path in snapshot.rglob("*") if path.is_file()]
    files = {str(path.relative_to(snapshot)): {"size": path.stat().st_size, "blob_id": "0" * 40} for path in paths}
    write_json(snapshot.parents[1] / "trees" / f"{snapshot.name}.json", {"format_version": 1, "files": files})


def list_models() -> dict[str, Any]:
    """Return the PipelineConfig class of each model, by name."""
    classes = {key: info.pipeline_config_cls for key, info in registry._CONFIG_REGISTRY.items()}
    class_by_name = {config_class.__name__: config_class for config_class in classes.values()}
    models = {model: classes[key] for model, key in registry._MODEL_HF_PATH_TO_NAME.items()}
    models |= {model: class_by_name[class_name] for model, class_name in DETECTED_MODELS.items()}
    if missing_classes := set(classes.values()) - set(models.values()):
        raise LookupError(f"DETECTED_MODELS has no model for {sorted(item.__name__ for item in missing_classes)}")
    return models


def find_pipeline(model: str) -> str:
    if native_pipeline := registry.get_non_diffusers_pipeline_name(model):
        return str(native_pipeline)
    for pattern, pipeline in PIPELINE_BY_PATTERN.items():
        if re.search(pattern, model, re.IGNORECASE):
            return pipeline
    raise LookupError(f"PIPELINE_BY_PATTERN has no pattern for model {model!r}")


def write_stub(hub_directory: Path, model: str, pipeline: str) -> None:
    """Write the metadata of `model`, and a copy in its overlay repository if SGLang reads it from one."""
    files = build_metadata_files(model, pipeline)
    files["model_index.json"] = {"_class_name": pipeline, "_diffusers_version": "0.37.0", **files.get("model_index.json", {})}
    overlay = BUILTIN_MODEL_OVERLAY_REGISTRY.get(model, {})
    snapshots = [create_snapshot(hub_directory, model, overlay.get("source_revision", DEFAULT_REVISION))]
    if overlay:
        snapshots.append(create_snapshot(hub_directory, overlay["overlay_repo_id"], overlay["overlay_revision"]))
    for snapshot in snapshots:
        for relative_path, content in files.items():
            write_json(snapshot / relative_path, content)
        write_file_listing(snapshot)


def build_request_config(model: str, pipeline: str, inputs: InputFiles) -> dict[str, Any]:
    """Return the required sampling parameters of `model` that have no flag."""
    if pipeline in H3_VIDEO_PIPELINES:
        target = {"short_edge": 768, "aspect_ratio": "16:9", "duration_seconds": 5}
        if "Omni" in model:
            return {
                "task": "ref2va",
                "conditions": [{"type": "image", "uri": inputs.image, "role": "reference"}],
                "target": target,
            }
        return {"task": "t2va", "conditions": [], "target": target}
    if pipeline == "Cosmos3NanoSimTransferPipeline":
        return {"control_path": inputs.video, "control_hint": "depth"}
    if pipeline in {"Cosmos3MultiviewPipeline", "Cosmos3NanoSimAutoPipeline"}:
        return {"multiview": {"views": [{"camera_key": CAMERA, "control_path": inputs.video}]}}
    return {}


def build_arguments(model: str, pipeline: str, task: Any, inputs: InputFiles) -> list[str]:
    arguments = []
    if task.requires_image_input() or pipeline in IMAGE_INPUT_PIPELINES:
        arguments += ["--image-path", inputs.image]
    if task.requires_video_input() or pipeline in VIDEO_INPUT_PIPELINES:
        arguments += ["--video-path", inputs.video]
    if task.requires_audio_input():
        arguments += ["--audio-path", inputs.audio]
    if pipeline == "ViduS3Pipeline":
        arguments += ["--model-variant", "editing-mini"]
    if pipeline == "MiniMaxH3ImagePipeline":
        arguments += ["--width", "1024", "--height", "1024"]
    if request_config := build_request_config(model, pipeline, inputs):
        config_path = inputs.directory / f"{model.replace('/', '--')}.json"
        write_json(config_path, request_config)
        arguments += ["--config", str(config_path)]
    return arguments


def write_stubs(directory: Path) -> None:
    inputs = InputFiles(directory / "inputs")
    for model, config_class in sorted(list_models().items()):
        pipeline = find_pipeline(model)
        write_stub(directory / "hub", model, pipeline)
        task = config_class.task_type
        print(json.dumps({"model": model, "task": task.name, "args": build_arguments(model, pipeline, task, inputs)}))


if __name__ == "__main__":
    write_stubs(Path(sys.argv[1]).resolve())
