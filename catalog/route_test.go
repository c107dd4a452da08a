package catalog

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
)

const (
	wan22       = "Wan-AI/Wan2.2-T2V-A14B-Diffusers"
	wan22Layout = `"pipeline.boundary_ratio": 0.875, "sampling.boundary_ratio": null, "pipeline.flow_shift": 12.0, "sampling.flow_shift": null`
)

// buildState returns a campaign on gpuCount H100s, with the keys of its resolved settings in JSON.
func buildState(t *testing.T, model string, stepCount, gpuCount int, resolved string) campaign.State {
	t.Helper()
	state := hopper()
	state.LaunchConfig.Runtime.Devices = make([]string, gpuCount)
	state.LaunchConfig.Workload = campaign.Workload{
		Model: model, Requests: []campaign.Params{{}}, Traits: campaign.ModelTraits{Modality: campaign.TextToVideo, UsesCFG: true},
	}
	state.Observed.StepCount = stepCount
	require.NoError(t, json.Unmarshal([]byte("{"+resolved+"}"), &state.Observed.Settings))
	return state
}

func getProspect(t *testing.T, state campaign.State, id string) RankedMethod {
	t.Helper()
	rankedMethods, err := RankMethods(state).FilterByID(id)
	require.NoError(t, err)
	return rankedMethods[0]
}

func pushLayer(state *campaign.State, activation campaign.Activation, packages ...string) {
	state.Top = 1
	state.Candidates = []campaign.Candidate{{
		ID: 1, Delivery: campaign.Delivery{Activation: activation}, Build: campaign.Build{Key: campaign.BaseKey, Activation: activation, Packages: packages},
	}}
}

func formatSwitch(rankedMethod RankedMethod) string {
	return strings.Join(campaign.ConvertToStrings(rankedMethod.Switch.ServerArgs), " ")
}

func TestExclusionReasons(t *testing.T) {
	const (
		otherModels = "it is for other models"
		alreadyOn   = "the baseline has it on"
		resident    = `"server.dit_cpu_offload": false, "server.text_encoder_cpu_offload": false, "server.layerwise_offload_components": `
	)
	for _, test := range []struct {
		model                  string
		stepCount, gpuCount    int
		resolved, id, expected string
	}{
		{"FLUX.1-schnell", 4, 1, ``, "cache.block", "it starts after step 4, and the step count is 4"},
		{"FLUX.1-schnell", 4, 1, ``, "cache.block_threshold", ""},
		{"FLUX.1-dev", 7, 1, ``, "cache.step_mask", "its step mask needs 4, 6 or at least 8 steps, and the step count is 7"},
		{"FLUX.1-dev", 10, 1, ``, "sparse_attention.sol", "it starts after step 10, and the step count is 10"},
		{wan22, 20, 1, wan22Layout, "cache.step_mask", "its step mask needs 4, 6 or at least 8 steps, and the two experts' step counts are 13 and 7"},
		{wan22, 40, 1, wan22Layout, "cache.step_mask", ""},
		{wan22, 6, 1, wan22Layout, "cache.block", "it starts after step 4, and the two experts' step counts are 4 and 2"},
		{"Wan2.1-T2V-1.3B", 4, 1, ``, "cache.teacache", "it starts after step 5, and the step count is 4"},
		{"Wan2.1-T2V-14B", 4, 1, ``, "cache.teacache", ""},
		{"/models/local", 40, 1, `"server.pipeline_config": "WanT2V480PConfig"`, "cache.teacache", ""},
		{"Wan2.1-T2V-14B", 40, 1, `"sampling.teacache_params": null`, "cache.teacache", "the model has no TeaCache coefficients (teacache_params is null)"},
		{"HunyuanVideo", 40, 1, ``, "cache.teacache", otherModels},
		{"Z-Image", 40, 1, ``, "cache.teacache", otherModels},
		{"Wan2.2-S2V-14B", 40, 1, ``, "cache.spectrum", otherModels},
		{"/home/wang/Qwen-Image", 40, 1, ``, "kernel.short_text_padding", otherModels},
		{"/hub/models--Qwen--Qwen-Image/snapshots/1a2b", 40, 1, ``, "token_pruning.progressive", ""},
		{"Qwen/Qwen-Image-Edit", 40, 1, ``, "token_pruning.progressive", otherModels},
		{"Wan2.2-I2V-A14B", 40, 1, ``, "token_pruning.progressive", otherModels},
		{wan22, 40, 2, `"server.sp_degree": 2`, "token_pruning.progressive", "it cannot act while sp_degree is 2"},
		{wan22, 40, 1, `"pipeline.vae_tiling": false`, "kernel.decode_untiled", alreadyOn},
		{wan22, 40, 1, `"pipeline.vae_tiling": true`, "kernel.decode_untiled", ""},
		{wan22, 40, 1, `"pipeline.vae_decode_precision": "bf16"`, "kernel.decode_bf16", alreadyOn},
		{wan22, 40, 2, `"pipeline.vae_config.use_parallel_decode": true`, "topology.parallel_decode", alreadyOn},
		{wan22, 40, 2, `"server.enable_cfg_parallel": true`, "cache.guidance_gate", "CFG parallel is on (enable_cfg_parallel is true)"},
		{wan22, 40, 2, `"server.enable_cfg_parallel": true`, "topology.cfg_parallel", alreadyOn},
		{wan22, 40, 3, ``, "topology.cfg_parallel", "it needs an even GPU count, and there are 3"},
		{wan22, 40, 4, `"server.ulysses_degree": 4`, "topology.ulysses", alreadyOn},
		{wan22, 40, 2, `"server.ulysses_degree": 2, "server.kv_gather_degree": 2`, "topology.ulysses", ""},
		{wan22, 40, 1, resident + `["text_encoder"]`, "topology.resident_transformer", "the transformer is already resident on the GPU"},
		{wan22, 40, 1, resident + `["text_encoder"]`, "topology.resident_text_encoder", ""},
		{wan22, 40, 1, resident + `["dit"]`, "topology.prefetch", ""},
		{wan22, 40, 1, `"server.dit_cpu_offload": true`, "topology.resident_layers", "the transformer is not offloaded by layer"},
		{wan22, 40, 1, ``, "topology.resident_layers", ""},
	} {
		state := buildState(t, test.model, test.stepCount, test.gpuCount, test.resolved)
		assert.Equal(t, test.expected, getProspect(t, state, test.id).RuledOut, "%+v", test)
	}
}

func TestCeilingFollowsTheStepCount(t *testing.T) {
	state := buildState(t, "FLUX.1-dev", 5, 1, ``)
	assert.InDelta(t, 1/(1-0.8*1/5), getProspect(t, state, "cache.block").Ceiling, 1e-3)
	state = buildState(t, wan22, 12, 1, wan22Layout)
	assert.InDelta(t, 1/(1-0.8*4/12), getProspect(t, state, "cache.block").Ceiling, 1e-3, "the experts run 8 and 4 steps")

	state = hopper()
	state.LaunchConfig.Workload.Requests[0]["num_inference_steps"] = campaign.JSON(8)
	assert.InDelta(t, 1/(1-0.8*4/8), getProspect(t, state, "cache.block").Ceiling, 1e-3, "format 1 has only the request")
}

func TestEmbeddedGuidanceIsNotCFG(t *testing.T) {
	state := buildState(t, "FLUX.1-dev", 50, 2, `"sampling.guidance_scale": 3.5`)
	state.LaunchConfig.Workload.Traits.UsesCFG = false
	assert.Equal(t, "it needs classifier-free guidance", getProspect(t, state, "topology.cfg_parallel").RuledOut)
}

func TestExactComputeCapabilities(t *testing.T) {
	state := buildState(t, wan22, 40, 1, ``)
	for id, supported := range map[string]map[float64]bool{
		"sparse_attention.sparge":          {8.9: true, 9: true, 10: false},
		"sparse_attention.skip_softmax":    {9: true, 10.3: true, 12: false},
		"sparse_attention.subblock":        {10: true, 10.3: false, 12: true},
		"quantization.fp8_attention_sm120": {10: false, 12.1: true},
	} {
		for capability, expected := range supported {
			state.LaunchConfig.Sheet.ComputeCapability = capability
			assert.Equal(t, expected, getProspect(t, state, id).IsOpen(), "%s on %.1f", id, capability)
		}
	}
}

func TestMissingModules(t *testing.T) {
	const id = "sparse_attention.block_mixture"
	assert.Subset(t, ListOptionalModules(), []string{"flash_attn", "flashinfer", "sageattention"})
	state := buildState(t, wan22, 40, 1, ``)
	assert.Empty(t, getProspect(t, state, id).RuledOut, "the modules are unknown")
	state.Observed.Modules = []string{}
	assert.Equal(t, "the module flash_attn is not installed; a delivery's `packages` can add it", getProspect(t, state, id).RuledOut)
	pushLayer(&state, campaign.Activation{}, "Flash-Attn==2.8.3", "flashinfer-python==0.6.0")
	assert.Empty(t, getProspect(t, state, id).RuledOut)
	assert.Empty(t, getProspect(t, state, "sparse_attention.skip_softmax").RuledOut)
}

func TestCUDAGraphSwitchHasTheWorkloadsShape(t *testing.T) {
	state := buildState(t, wan22, 40, 1, `"sampling.num_frames": 49, "sampling.width": 1024, "sampling.height": 1024`)
	state.Observed.OutputSizes = []campaign.OutputSize{{Width: 832, Height: 480, FrameCount: 49}, {Width: 832, Height: 480}, {Width: 480, Height: 832}}
	graph := getProspect(t, state, "kernel.cuda_graph")
	assert.Equal(t, "--enable-breakable-cuda-graph true --dit-layerwise-offload false --dit-cpu-offload false "+
		"--warmup-resolutions 832x480 480x832 --warmup-num-frames 49", formatSwitch(graph))
	pushLayer(&state, *graph.Switch)
	assert.Equal(t, inStack, getProspect(t, state, graph.ID).Tried)

	state = hopper()
	state.LaunchConfig.Workload.Requests[0] = campaign.Params{"width": campaign.JSON(512), "height": campaign.JSON(256), "num_frames": campaign.JSON(1)}
	assert.True(t, strings.HasSuffix(formatSwitch(getProspect(t, state, graph.ID)), "--warmup-resolutions 512x256"))
}

func TestParallelDegreesFollowTheGPUCount(t *testing.T) {
	state := buildState(t, wan22, 40, 8, `"server.enable_cfg_parallel": true, "server.ulysses_degree": 4`)
	ulysses := getProspect(t, state, "topology.ulysses")
	assert.Equal(t, "--ulysses-degree 8", formatSwitch(ulysses))

	pushLayer(&state, *ulysses.Switch)
	assert.Equal(t, inStack, getProspect(t, state, ulysses.ID).Tried)
	assert.Empty(t, getProspect(t, state, "cache.guidance_gate").RuledOut, "an explicit degree turns automatic CFG parallel off")
	ring := getProspect(t, state, "topology.ring")
	assert.Equal(t, "--ring-degree 8 --tp-size 1 --sp-degree 8 --ulysses-degree 1 --kv-gather-degree 1 --cfg-parallel-size 1", formatSwitch(ring))

	pushLayer(&state, *getProspect(t, state, "topology.cfg_parallel").Switch)
	assert.Equal(t, inStack, getProspect(t, state, "topology.cfg_parallel").Tried)
	assert.Empty(t, getProspect(t, state, ring.ID).Tried, "--ring-degree 1 is not ring attention")
}
