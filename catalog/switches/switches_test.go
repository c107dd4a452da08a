package switches

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
)

// parseConfiguration reads the keys of an activation, and the resolved settings under "settings".
func parseConfiguration(t *testing.T, keys string) Configuration {
	t.Helper()
	var parsed struct {
		campaign.Activation
		Settings campaign.Params `json:"settings"`
	}
	require.NoError(t, json.Unmarshal([]byte("{"+keys+"}"), &parsed))
	return Configuration{parsed.Activation, parsed.Settings}
}

func TestListAddedSwitches(t *testing.T) {
	const (
		cacheVariable = `"env": {"SGLANG_CACHE_DIT_ENABLED": "1"}`
		cacheRequest  = `"sampling_params": {"enable_cache_dit": true}`
		sage          = `"server_args": ["--attention-backend", "sage_attn"]`
		progressive   = `"sampling_params": {"progressive_mode": "dct"}, "settings": {"sampling.progressive_mode": "dct", "sampling.progressive_levels": 1}`
	)
	for _, test := range []struct{ before, after, expected string }{
		{``, `"env": {"SGLANG_DIFFUSION_CFG_GATE_STEP": ".5"}`, "CFG gating"},
		{``, `"env": {"SGLANG_DIFFUSION_CFG_GATE_STEP": " 5e-1"}`, "CFG gating"},
		{``, `"env": {"SGLANG_DIFFUSION_CFG_GATE_STEP": "+0.2_5"}`, "CFG gating"},
		{``, `"sampling_params": {"cfg_gate_step": -0.0}`, "CFG gating"},
		{``, `"env": {"SGLANG_DIFFUSION_CFG_GATE_STEP": "0.1e1"}`, ""},
		{`"env": {"SGLANG_DIFFUSION_CFG_GATE_STEP": ".5"}`, `"sampling_params": {"cfg_gate_step": 0.50}`, ""},
		{`"sampling_params": {"cfg_gate_step": 0.8}`, `"sampling_params": {"cfg_gate_step": 0.3}`, "CFG gating"},
		{cacheVariable, `"env": {"SGLANG_CACHE_DIT_ENABLED": "1", "SGLANG_CACHE_DIT_RDT": "0.6"}`, "Cache-DiT"},
		{`"env": {"SGLANG_CACHE_DIT_ENABLED": "1", "SGLANG_CACHE_DIT_RDT": "0.1"}`, cacheVariable, "Cache-DiT"},
		{cacheVariable, cacheVariable + `, "sampling_params": {"cache_dit_params": {"max_warmup_steps": 1}}`, "Cache-DiT"},
		{cacheVariable + `, "settings": {"sampling.enable_cache_dit": null}`, cacheRequest + `, "settings": {"sampling.enable_cache_dit": true}`, ""},
		{cacheVariable + `, "sampling_params": {"enable_cache_dit": false}`, cacheVariable + "," + cacheRequest, "Cache-DiT"},
		{
			`"sampling_params": {"enable_cache_dit": true, "cache_dit_params": {"a": 1, "b": 0.5}}`,
			`"sampling_params": {"enable_cache_dit": true, "cache_dit_params": {"b": 5e-1, "a": 1.0}}`, "",
		},
		{``, `"env": {"SGLANG_CACHE_DIT_RDT": "0.6", "SGLANG_CACHE_DIT_ENABLED": ""}`, ""},
		{`"sampling_params": {"enable_teacache": true}`, `"sampling_params": {"enable_teacache": true, "teacache_params": {"teacache_thresh": 1}}`, "TeaCache"},
		{`"sampling_params": {"enable_spectrum": true}`, `"sampling_params": {"enable_spectrum": true, "spectrum_params": {"window_size": 4}}`, "Spectrum"},
		{progressive, `"sampling_params": {"progressive_mode": "dct"}`, ""},
		{progressive, `"sampling_params": {"progressive_mode": "dct", "progressive_levels": 1}`, ""},
		{progressive, `"sampling_params": {"progressive_mode": "dct"}, "settings": {"sampling.progressive_levels": 2}`, "progressive resolution"},
		{`"sampling_params": {"progressive_mode": "dct"}`, progressive, ""},
		{`"server_args": ["--quantization", "fp8"]`, `"server_args": ["--quantization=nvfp4"]`, "quantization"},
		{`"server_args": ["--quantization", "fp8"]`, `"server_args": ["--quantization=fp8", "--quantization-overrides", "ffn=convrot_int8"]`, "quantization"},
		{``, `"settings": {"server.quantization": null, "server.component_quantizations": {}, "sampling.progressive_mode": "fullres"}`, ""},
		{sage, `"server_args": ["--attention-backend", "sol_attn"]`, "approximate attention"},
		{sage, `"server_args": ["--attention-backend", "sage_attn", "--component-attention-backends", "text_encoder=fa"]`, ""},
		{sage, `"server_args": ["--attention-backend", "fa"]`, ""},
		{``, `"server_args": ["--component-attention-backends.transformer", "sage_attn"]`, "approximate attention"},
		{``, `"settings": {"server.component_attention_backend_roles": {"transformer": {"self": "sage_attn"}}}`, "approximate attention"},
		{`"server_args": ["--enable-torch-compile"]`, `"server_args": ["--enable-torch-compile", "true"]`, ""},
	} {
		names := ""
		for _, feature := range ListAdded(parseConfiguration(t, test.before), parseConfiguration(t, test.after)) {
			names += feature.Name
		}
		assert.Equal(t, test.expected, names, "%s -> %s", test.before, test.after)
	}
}

func getSwitch(name string) Switch {
	return all[slices.IndexFunc(all, func(s Switch) bool { return s.Name == name })]
}

func TestIsEngagedAcceptsEachPipelinesText(t *testing.T) {
	for log, expected := range map[string]bool{
		"Compiling transformer with mode: default":             true,
		"Compiling video_dit with mode: default":               true,
		"Compiling 36 Cosmos3 gen_layers with {}":              true,
		"Compiling transformer with torchair backend on NPU":   true,
		"Compiling VAE decode with mode: default":              false,
		"Cosmos3 gen_layers not found, skipping torch.compile": false,
	} {
		assert.Equal(t, expected, getSwitch("torch.compile").IsEngaged(log), log)
	}
	assert.True(t, cacheDiT.IsEngaged("cache-dit enabled on HunyuanImage-3 (Fn=1)"))
	assert.False(t, cacheDiT.IsEngaged("cache-dit enabled in distributed environment"))
	assert.True(t, getSwitch("TeaCache").IsEngaged(""))
}

func TestFindInactiveReason(t *testing.T) {
	const idleGate = "CFG gating summary: fraction=0.990, gate_step=3/4, fresh_uncond=4, reused=0, invalidations=0"
	for name, line := range map[string]string{
		"Cache-DiT":              "Cache-DiT is skipped for this FLUX.3 request: its CFG pair runs as two forwards",
		"TeaCache":               "NotImplementedError: teacache is not supported yet for HunyuanVideo",
		"Spectrum":               "[Spectrum/positive] total=4 real=4 skipped=0 skip_ratio=0.000",
		"CFG gating":             idleGate,
		"progressive resolution": "RuntimeError: Progressive resolution growing is not compatible with sequence parallelism.",
		"approximate attention":  "Installed Sage Attention is missing the SM90 binding fix.",
		"breakable CUDA graphs":  "[Diffusion BCG] warmup captured no breakable CUDA graphs for X, so it runs eager",
	} {
		log := "start\n[01-07 13:03:06] " + line + "\x1b[0m\nend"
		assert.Equal(t, line, getSwitch(name).FindInactiveReason(log, ""))
		assert.Empty(t, getSwitch("torch.compile").FindInactiveReason(log, ""), "%q is about %s", line, name)
	}
	assert.Empty(t, getSwitch("CFG gating").FindInactiveReason(idleGate+"\nCFG gating summary: fresh_uncond=4, reused=10, invalidations=0", ""))
	assert.Empty(t, getSwitch("approximate attention").FindInactiveReason("FA is not supported on CPU", "FA is not supported on CPU"))
}

func TestRequiresFrozenStepCount(t *testing.T) {
	for keys, expected := range map[string]bool{
		`"sampling_params": {"enable_cache_dit": true}`:                                                                          false,
		`"sampling_params": {"enable_cache_dit": true, "cache_dit_params": {"scm_preset": "fast"}}`:                              true,
		`"sampling_params": {"enable_cache_dit": true, "cache_dit_params": {"scm_compute_bins": [4]}}`:                           true,
		`"sampling_params": {"enable_cache_dit": true}, "env": {"SGLANG_CACHE_DIT_SCM_PRESET": "medium"}`:                        true,
		`"sampling_params": {"enable_cache_dit": true, "cache_dit_params": {"scm_preset": "none"}}`:                              false,
		`"env": {"SGLANG_CACHE_DIT_SCM_PRESET": "medium"}`:                                                                       false,
		`"sampling_params": {"step_precision": {"high_precision_steps": "0-1,48-49"}}`:                                           true,
		`"sampling_params": {"step_precision": {"high_precision_steps": {"first": 2}}}`:                                          false,
		`"settings": {"pipeline.dmd_denoising_steps": [1000, 757]}`:                                                              true,
		`"settings": {"pipeline.dmd_denoising_steps": null, "sampling.step_precision": null, "sampling.cache_dit_params": null}`: false,
	} {
		assert.Equal(t, expected, RequiresFrozenStepCount(parseConfiguration(t, keys)), keys)
	}
}

func TestFallbackMessagesAreReported(t *testing.T) {
	for _, line := range []string{
		"Sage Attention backend failed to import. Falling back to Flash Attention.", "Sage Attention 3 backend is not installed",
		"fp8_fa_sm120 attention needs SM120/SM121", "fp8_fa_sm120 attention backend failed to import (x)",
	} {
		assert.Equal(t, []string{line}, ListAttentionFallbacks(line, ""))
	}
	assert.Empty(t, ListAttentionFallbacks("Cannot use FlashAttention backend for head size 384.", ""))
	for _, line := range []string{
		"Unsupported SGLANG_DIFFUSION_FLASHINFER_FP4_GEMM_BACKEND='x'.", "[Diffusion BCG] serving signature MISSED 2 captured graph(s)",
	} {
		assert.Equal(t, []string{line}, ListDisabledFeatures(line, ""))
	}
}
