// Package switches detects SGLang's built-in acceleration features in a configuration and in a run's log.
package switches

import (
	"regexp"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence/runlog"
)

// Switch is one of SGLang's own features. Two values of one feature are equal.
type Switch struct {
	Name        string
	Approximate bool
	// Engaged is the usual log text that proves the feature on, or "" if it prints none. IsEngaged knows the other texts too.
	Engaged string
	rules   *switchRules
}

type switchRules struct {
	// on matches name=value for a flag, request value, variable or resolved setting that turns the feature on.
	on *regexp.Regexp
	// tuning matches the names of the settings that change its strength.
	tuning *regexp.Regexp
	// engaged matches the engagement texts of the pipelines that do not print Switch.Engaged.
	engaged *regexp.Regexp
	// disabled lists the log texts that say why the feature is off.
	disabled []string
	// summary matches a request's statistics, and captures the count of skipped computations.
	summary *regexp.Regexp
}

var cacheDiT = Switch{"Cache-DiT", true, "Enabling cache-dit on", &switchRules{
	on:      regexp.MustCompile(`^enable_cache_dit=true$`),
	tuning:  regexp.MustCompile(`^(cache_dit_(params|config)|sglang_cache_dit_\w+)$`),
	engaged: regexp.MustCompile(`cache-dit enabled on `),
	disabled: slices.Concat(cacheDiTDisabled, []string{
		"is not officially supported by cache-dit", "Dual-transformer cache-dit is only supported for", "does not support cache-dit", "does not support Cache-DiT",
		"cannot be enabled together with cache-dit", "Only total_steps=4 or 6 is supported",
	}),
}}

var all = []Switch{
	cacheDiT,
	{"TeaCache", true, "", &switchRules{
		on:       regexp.MustCompile(`^enable_teacache=true$`),
		tuning:   regexp.MustCompile(`^teacache_`),
		disabled: []string{"teacache is not supported", "does not support enable_teacache", "enable_teacache and enable_spectrum are mutually exclusive"},
	}},
	{"Spectrum", true, "", &switchRules{
		on:     regexp.MustCompile(`^enable_spectrum=true$`),
		tuning: regexp.MustCompile(`^spectrum_`),
		disabled: []string{
			"does not support enable_teacache or enable_spectrum", "enable_spectrum cannot be combined with", "Spectrum requires sequence-parallel size 1",
			"enable_teacache and enable_spectrum are mutually exclusive",
		},
		summary: regexp.MustCompile(`\[Spectrum/\w+\] total=\d+ real=\d+ skipped=(\d+)[^\r\n]*`),
	}},
	{"CFG gating", true, "CFG gating enabled", &switchRules{
		on:       regexp.MustCompile(`^cfg_gate_step=0(\.\d+)?$`),
		disabled: gatingDisabled,
		summary:  regexp.MustCompile(`CFG gating summary: [^\r\n]* reused=(\d+)[^\r\n]*`),
	}},
	{"progressive resolution", true, "Progressive denoising: mode=", &switchRules{
		on:       regexp.MustCompile(`^progressive_mode=[^f]`),
		tuning:   regexp.MustCompile(`^progressive_`),
		disabled: []string{"Progressive resolution growing is not compatible", "Unsupported progressive_mode"},
	}},
	{"SGLang's quality high", true, "", &switchRules{
		on:       regexp.MustCompile(`^quality=high$`),
		tuning:   regexp.MustCompile(`^(enable_vae_conv3d_winograd|vae_decode_precision_high|high_quality_step_precision)$`),
		disabled: []string{"Not using the model's high_quality_step_precision"},
	}},
	{"quantization", true, "", &switchRules{
		on: regexp.MustCompile(`^(\w*quantizations?(\.\w+)?|step_precision|kv_cache_quant_bits)=.` +
			`|^(enable_svdquant|sglang_diffusion_enable_(mxfp8_attention|w8a8_fp8_gemm))=true$`),
		tuning:   regexp.MustCompile(`quantization_(ignored_layers|overrides|precision|rank|act_unsigned)|^kv_cache_quant_`),
		disabled: quantizationDisabled,
	}},
	{"approximate attention", true, "", &switchRules{
		on: regexp.MustCompile(`^\w*attention_backend(s|_override|_roles)?(\.[\w.]+)?=` +
			`.*(sage|sparse|sparge|sliding_tile|window|moba|sla_|rain_fusion|sol_|fp8|quant|no_attention)|^skip_softmax_params=\{`),
		tuning:   regexp.MustCompile(`^attention_backend_config$`),
		disabled: slices.Concat(attentionFallbacks, []string{"skip_softmax_params requires", "skip_softmax_params does not support"}),
	}},
	{"torch.compile", false, "Compiling transformer with mode", &switchRules{
		on:       regexp.MustCompile(`^enable_torch_compile=true$`),
		tuning:   regexp.MustCompile(`^(regional_compile|sglang_(vae_)?torch_compile_mode)$`),
		engaged:  regexp.MustCompile(`Compiling (\S+ with (mode: |torchair backend)|\d+ Cosmos3 gen_layers with )`),
		disabled: slices.Concat(compileDisabled, []string{"does not support torch.compile", "torch.compile support has not been validated"}),
	}},
	{"breakable CUDA graphs", false, "[Diffusion BCG] captured", &switchRules{
		on:       regexp.MustCompile(`^enable_breakable_cuda_graph=true$`),
		tuning:   regexp.MustCompile(`^bcg_text_buckets$`),
		disabled: slices.Concat(graphsDisabled, []string{"--enable-breakable-cuda-graph requires a resident DiT"}),
	}},
}

// ListEnabled lists the features that an activation, or the settings that a run resolved, turn on.
func ListEnabled(activation campaign.Activation, settings campaign.Params) []Switch {
	return ListAdded(Configuration{}, Configuration{activation, settings})
}

// ListAdded lists the features that are on in after, and that are off or tuned differently in before.
// Resolved settings are compared only if both configurations have them.
func ListAdded(before, after Configuration) (added []Switch) {
	old, current := before.normalize(), after.normalize()
	for _, feature := range all {
		if feature.isOn(current) && (!feature.isOn(old) || feature.isRetuned(old, current)) {
			added = append(added, feature)
		}
	}
	return added
}

func (s Switch) isOn(c normalizedConfiguration) bool {
	for _, values := range []assignments{c.requested, c.resolved} {
		for name, value := range values {
			if s.rules.on.MatchString(name + "=" + value) {
				return true
			}
		}
	}
	return false
}

func (s Switch) isRetuned(before, after normalizedConfiguration) bool {
	// A requested value that restates a resolved default changes nothing.
	previous := campaign.Overlay(before.resolved, before.requested)
	for name, value := range after.requested {
		if value != previous[name] && s.isParameter(name, value) {
			return true
		}
	}
	for name, value := range before.requested {
		if _, isKept := after.requested[name]; !isKept && value != "" && s.isTunedBy(name) {
			return true
		}
	}
	for name, value := range after.resolved {
		// previous also covers a value that moved from a variable to its request field.
		if old, isKnown := before.resolved[name]; isKnown && value != old && value != previous[name] && s.isParameter(name, value) {
			return true
		}
	}
	return false
}

func (s Switch) isTunedBy(name string) bool {
	return s.rules.tuning != nil && s.rules.tuning.MatchString(name)
}

func (s Switch) isParameter(name, value string) bool {
	return s.isTunedBy(name) || s.rules.on.MatchString(name+"="+value)
}

// IsEngaged reports whether log has one of the feature's engagement texts. It is true for a feature that prints none.
func (s Switch) IsEngaged(log string) bool {
	return strings.Contains(log, s.Engaged) || s.rules.engaged != nil && s.rules.engaged.MatchString(log)
}

// FindInactiveReason returns the line of log that says why the feature stayed off or skipped nothing, or "".
// A message that baselineLog also has is not a reason.
func (s Switch) FindInactiveReason(log, baselineLog string) string {
	if found := runlog.FindMarkedLines(log, baselineLog, s.rules.disabled); len(found) > 0 {
		return found[0]
	}
	if s.rules.summary == nil {
		return ""
	}
	// A short warm-up request may skip nothing, so every request must report 0.
	reason := ""
	for _, match := range s.rules.summary.FindAllStringSubmatch(log, -1) {
		if match[1] != "0" {
			return ""
		}
		reason = runlog.FormatLine(match[0])
	}
	return reason
}
