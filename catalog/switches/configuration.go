package switches

import (
	"encoding/json"
	"strconv"
	"strings"

	"sgl-diffusion-engine/campaign"
)

// Configuration is a complete setup of SGLang: the user's command overlaid with a build's activation.
type Configuration struct {
	Activation campaign.Activation
	// Settings are as a run resolved them, or nil before any run.
	Settings campaign.Params
}

// assignments maps lower-case setting names, without their scope, to normalized values.
type assignments map[string]string

type normalizedConfiguration struct{ requested, resolved assignments }

func (c Configuration) normalize() normalizedConfiguration {
	return normalizedConfiguration{c.listRequested(), c.listResolved()}
}

// requestFields maps a variable to the request field that overrides it.
var requestFields = map[string]string{
	"sglang_cache_dit_enabled":       "enable_cache_dit",
	"sglang_diffusion_cfg_gate_step": "cfg_gate_step",
}

// listRequested returns the activation's flags, variables and request values.
func (c Configuration) listRequested() assignments {
	requested := assignments{}
	for name, value := range campaign.Sorted(c.Activation.Env) {
		name = strings.ToLower(name)
		if field, isOverridable := requestFields[name]; isOverridable {
			name = field
		}
		requested.set(name, string(value))
	}
	for _, flag := range campaign.ParseFlags(c.Activation.ServerArgs) {
		value := strings.Join(flag.Values, " ")
		if len(flag.Values) == 0 {
			value = "true"
		}
		requested.set(flag.Name, value)
	}
	for name := range campaign.Sorted(c.Activation.SamplingParams) {
		if c.Activation.SamplingParams.Has(name) {
			requested.set(name, c.Activation.SamplingParams.Text(name))
		}
	}
	return requested
}

// listResolved returns the resolved settings. A null value is "", and yields to a value of the same name in another scope.
func (c Configuration) listResolved() assignments {
	resolved := assignments{}
	for qualified := range campaign.Sorted(c.Settings) {
		name := strings.ToLower(qualified[strings.IndexByte(qualified, '.')+1:])
		if c.Settings.Has(qualified) {
			resolved.set(name, c.Settings.Text(qualified))
		} else if _, isSet := resolved[name]; !isSet {
			resolved[name] = ""
		}
	}
	return resolved
}

// set stores one spelling for equal values: 0.5 for .5 and 5e-1, true for 1 and yes, and JSON with sorted keys.
func (a assignments) set(name, value string) {
	name, value = strings.ToLower(name), strings.ToLower(strings.TrimSpace(value))
	var structured any
	// Python's float accepts underscores between digits.
	if number, err := strconv.ParseFloat(strings.ReplaceAll(value, "_", ""), 64); err == nil {
		value = strconv.FormatFloat(number, 'f', -1, 64)
	} else if json.Unmarshal([]byte(value), &structured) == nil {
		value = string(campaign.JSON(structured))
	}
	switch value {
	case "null", "none", "{}", "[]":
		value = ""
	case "-0":
		value = "0"
	case "1", "yes", "y", "on":
		if strings.Contains(name, "enable") {
			value = "true"
		}
	}
	a[name] = value
}

// RequiresFrozenStepCount reports whether a request with another step count could fail or run other code:
// Cache-DiT's step masks accept only some counts, and an explicit step list is written for one.
func RequiresFrozenStepCount(c Configuration) bool {
	normalized := c.normalize()
	hasCacheDiT := cacheDiT.isOn(normalized)
	for _, values := range []assignments{normalized.requested, normalized.resolved} {
		if values["dmd_denoising_steps"] != "" || hasStepList(values["step_precision"]) || hasCacheDiT && values.hasStepMask() {
			return true
		}
	}
	return false
}

func (a assignments) hasStepMask() bool {
	var overrides campaign.Params
	_ = json.Unmarshal([]byte(a["cache_dit_params"]), &overrides) // absent or malformed: no overrides
	preset := a["sglang_cache_dit_scm_preset"]
	if overrides.Has("scm_preset") {
		preset = overrides.Text("scm_preset")
	}
	return preset != "" && preset != "none" || overrides.Has("scm_compute_bins") || a["sglang_cache_dit_scm_compute_bins"] != ""
}

// hasStepList reports whether step_precision names steps by index, and not as {"first": n, "last": m}.
func hasStepList(stepPrecision string) bool {
	var fields campaign.Params
	_ = json.Unmarshal([]byte(stepPrecision), &fields) // absent or malformed: no list
	return fields.Has("high_precision_steps") && fields["high_precision_steps"][0] != '{'
}
