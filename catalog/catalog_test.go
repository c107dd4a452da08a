package catalog

import (
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/catalog/switches"
)

func TestEveryMethodIsWholeAndAgreesWithTheGates(t *testing.T) {
	part := regexp.MustCompile(`^(denoise|decode|encode|other)(\.(attention|gemm|convolution|norm|elementwise|reduction|copy|collective|view|idle))?$`)
	byID := map[string]Method{}
	for _, m := range Methods() {
		byID[m.ID] = m
	}
	assert.Len(t, byID, len(Methods()))
	assert.GreaterOrEqual(t, len(byID), 60)
	for _, m := range Methods() {
		assert.NotContains(t, []string{m.Does, m.Risk, m.Engagement}, "", m.ID)
		assert.True(t, m.Removes > 0 && m.Removes <= 1 && len(m.ActsOn) > 0 && (m.Switch != nil || m.Source != ""), m.ID)
		for _, name := range m.ActsOn {
			assert.Regexp(t, part, name, m.ID)
		}
		for _, other := range m.Conflicts {
			assert.Contains(t, byID[other].Conflicts, m.ID)
		}
		for _, name := range m.RuledOutBy {
			assert.Contains(t, conditions, name, m.ID)
		}
		assert.Contains(t, []string{"", fillGraphShape, fillDegree, fillCFGLayout}, m.Fill, m.ID)
		assert.Contains(t, []string{"", "transformer", "text_encoder", "vae"}, m.Needs.Offloaded+m.Needs.Streamed, m.ID)
		if m.Switch != nil {
			approximate := slices.ContainsFunc(switches.ListEnabled(*m.Switch, nil), func(s switches.Switch) bool { return s.Approximate })
			assert.Equal(t, m.Technique().GetStrictestClass() == campaign.High, approximate, "%s could be filed under kernel unnoticed", m.ID)
		}
	}
}

func hopper() campaign.State {
	return campaign.State{
		SearchConfig: campaign.NewDefaultSearchConfig(),
		LaunchConfig: campaign.LaunchConfig{
			Runtime: campaign.Runtime{Platform: "cuda", Devices: []string{"GPU-0"}}, Sheet: campaign.DeviceSheet{ComputeCapability: 9},
			Workload: campaign.Workload{Model: "FLUX.1-dev", Requests: []campaign.Params{{}}, ServerArgs: []campaign.Scalar{"--enable-torch-compile"}},
		},
		Baseline: &campaign.Baseline{Seconds: 10, Noise: 0.02, StageSeconds: map[string]float64{"DenoisingStage": 8, "DecodingStage": 2}},
		Profiles: map[string]campaign.Profile{campaign.BaseKey: {Stages: map[string]campaign.StageProfile{
			"denoising": {Shares: map[string]float64{"gemm": 0.99, "attention": 0.01}},
		}}},
	}
}

func TestRouting(t *testing.T) {
	state, byID := hopper(), map[string]RankedMethod{}
	for _, rankedMethod := range RankMethods(state) {
		byID[rankedMethod.ID] = rankedMethod
	}
	assert.InDelta(t, 1/(1-0.8*0.99*0.5), byID["quantization.fp8"].Ceiling, 1e-3)
	for id, reason := range map[string]string{
		"quantization.fp8": "", "quantization.nvfp4": "it needs compute capability 10.0, and the GPU has 9.0",
		"quantization.svdquant": "it has no kernels for compute capability 9.0", "topology.ring": "it needs 2 GPUs or more",
		"sparse_attention.frame_window": "it is for video", "kernel.compile": "the baseline has it on", "cache.guidance_gate": "it needs classifier-free guidance",
	} {
		assert.Equal(t, reason, byID[id].RuledOut, id)
	}
	assert.NoError(t, CheckNoGain(state, campaign.SparseAttention), "attention is under the noise")
	assert.Error(t, CheckNoGain(state, campaign.Quantization))
	state.Profiles = nil
	assert.Error(t, CheckNoGain(state, campaign.SparseAttention), "a missing trace is no evidence")
}

func TestDataSheets(t *testing.T) {
	for name, peak := range map[string]float64{
		"NVIDIA H100 80GB HBM3": 989, "NVIDIA H100 PCIe": 756, "NVIDIA H20": 148, "NVIDIA A100-SXM4-80GB": 312, "NVIDIA A10": 125,
		"NVIDIA H100 NVL": 835, "NVIDIA B300 SXM6 AC": 2250, "NVIDIA GB300": 2500, "NVIDIA A800-SXM4-80GB": 312,
		"NVIDIA GeForce RTX 4090": 330, "NVIDIA GeForce RTX 5090": 419, "NVIDIA RTX PRO 6000 Blackwell Server Edition": 504,
		"NVIDIA L40": 0, "NVIDIA A100-SXM4-40GB MIG 1g.5gb": 0, "AMD Radeon Graphics": 0,
	} {
		assert.Equal(t, peak, PeakTFLOPS(name), name)
	}
}
