package diffusion

import (
	"regexp"
	"strings"

	"sgl-diffusion-engine/campaign"
)

var (
	// frozen matches a setting by its name, whether it is a server, pipeline or sampling one.
	frozen = regexp.MustCompile(`^(` + strings.Join([]string{
		`model_(path|paths|subfolder|variant|id)|revision|pipeline_class_name|pipeline_config_path|task_type|data_type`,
		`prompt|negative_prompt|prompt_(file_)?path|(image|video|audio|pose_video)_path|condition_inputs|prompt_enhancer_config|enable_prompt_rewrite`,
		`seed|generator_device|width|height|resolution|num_frames|num_frames_round_down|fps|num_clip|num_outputs_per_prompt|max_sequence_length`,
		`num_inference_steps|flow_shift|dmd_denoising_steps|scheduler_class_override|boundary_ratio`,
		`guidance_scale(_2)?|true_cfg_scale|embedded_cfg_scale|guidance_rescale|cfg_normalization|should_use_guidance|diffusers_kwargs`,
		`component_paths|transformer_class_override|lora|lora_(path|paths|scale|alpha|weight_name)`,
		`(default_)?vae_decoder|light_decoder_path|(use|load)_diffusion_decoder|enable_upscaling|enable_frame_interpolation`,
		`output_quality|output_compression|x264_preset`,
		`num_gpus|gpu_ids|base_gpu_id|nnodes|disagg_role|disagg_mode|\w+_urls?`,
	}, "|") + `)$`)
	// The controller sets these for every run.
	reserved = regexp.MustCompile(`^(output_path|output_file_name|save_output|return_file_paths_only|request_id|profile|(master_|scheduler_)?port)$`)
	weights  = regexp.MustCompile(`weights_paths?$`)

	frozenVariable = regexp.MustCompile(`_VISIBLE_DEVICES$|^(HF_(HOME|HUB_CACHE|ENDPOINT)|HOME|TMPDIR|IMAGEIO_FFMPEG_EXE|PYTHONDONTWRITEBYTECODE|SGL_DIFFUSION_\w+|` +
		`SGLANG_(USE_NVENC|TEST_NUM_INFERENCE_STEPS|EXTERNAL_MODEL_PACKAGE|PLUGINS|DIFFUSION_(PLATFORM_OVERRIDE|TORCH_PROFILER_DIR|SYNC_STAGE_PROFILING)))$`)
)

// IsFrozen reports whether a resolved setting, such as sampling.seed, is part of the workload.
func IsFrozen(setting string) bool {
	return frozen.MatchString(setting[strings.IndexByte(setting, '.')+1:])
}

// NamesWeights reports whether a setting chooses a checkpoint. Only a candidate's own artifact may be one.
func NamesWeights(setting string) bool { return weights.MatchString(setting) }

// ListFrozenSettings names the parts of an activation that belong to the workload or to the controller.
// An abbreviated flag passes here, and is caught when SGLang has resolved it.
func ListFrozenSettings(activation campaign.Activation) (names []string) {
	for _, flag := range campaign.ParseFlags(activation.ServerArgs) {
		if frozen.MatchString(flag.Name) || reserved.MatchString(flag.Name) {
			names = append(names, "--"+strings.ReplaceAll(flag.Name, "_", "-"))
		}
	}
	for name := range campaign.Sorted(activation.SamplingParams) {
		if frozen.MatchString(name) || reserved.MatchString(name) {
			names = append(names, name)
		}
	}
	own := GetPrivateVariables("")
	for name := range campaign.Sorted(activation.Env) {
		if _, owned := own[name]; owned || frozenVariable.MatchString(name) {
			names = append(names, name)
		}
	}
	return names
}
