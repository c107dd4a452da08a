package catalog

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sgl-diffusion-engine/campaign"
)

// routingContext holds what Route knows of the model and of SGLang's settings.
type routingContext struct {
	state campaign.State
	// own is the user's command, and current is own overlaid with the stack's activation.
	own, current campaign.Activation
	// baseline has the baseline's settings, and stack those that are expected with the stack on.
	baseline, stack settings
	// modelNames are the model's normalized identifiers.
	modelNames []string
}

// settings maps a setting's name, without its scope, to its value as text. An unknown setting is absent.
type settings map[string]string

func newRoutingContext(state campaign.State) routingContext {
	config, added := state.LaunchConfig, state.GetCandidate(state.Top).Build.Activation
	own := campaign.Activation{Env: config.Runtime.Env, ServerArgs: config.Workload.ServerArgs, SamplingParams: config.Workload.Requests[0]}
	resolved := settings{}
	for qualified := range campaign.Sorted(state.Observed.Settings) {
		_, name, _ := strings.Cut(qualified, ".")
		if value := string(state.Observed.Settings[qualified]); value != "null" {
			resolved[name] = state.Observed.Settings.Text(qualified)
		} else if _, isSet := resolved[name]; !isSet {
			resolved[name] = ""
		}
	}
	c := routingContext{state: state, own: own, current: own.With(added), baseline: campaign.Overlay(listSettings(own), resolved)}
	c.stack = campaign.Overlay(c.baseline)
	if hasLayoutFlag(added.ServerArgs) {
		// SGLang derives the other degrees again, so the baseline's no longer hold.
		typed := listSettings(own)
		for _, name := range layoutSettings {
			c.stack[name] = typed[name]
		}
	}
	c.stack = campaign.Overlay(c.stack, listSettings(added))
	model := cmp.Or(campaign.ParseHubModel(config.Workload.Model), config.Workload.Model)
	for _, name := range []string{path.Base(model), c.baseline["model_id"], c.baseline["pipeline_config"]} {
		c.modelNames = append(c.modelNames, normalizeModelName(name))
	}
	return c
}

// listSettings returns an activation's flags and request values.
func listSettings(activation campaign.Activation) settings {
	listed := settings{}
	for _, flag := range campaign.ParseFlags(activation.ServerArgs) {
		listed[flag.Name] = cmp.Or(strings.Join(flag.Values, " "), "true")
	}
	for name := range activation.SamplingParams {
		listed[name] = activation.SamplingParams.Text(name)
	}
	return listed
}

// getNumber returns 0 for a setting that is unknown or not a number.
func (s settings) getNumber(name string) float64 {
	number, _ := strconv.ParseFloat(s[name], 64) // 0 on error
	return number
}

func (s settings) isTrue(name string) bool { return strings.EqualFold(s[name], "true") }

// hasAll reports whether each of expected's settings has the same value in s.
func (s settings) hasAll(expected settings) bool {
	for name, value := range expected {
		isSameNumber := s.getNumber(name) != 0 && s.getNumber(name) == expected.getNumber(name)
		if s[name] != value && !isSameNumber {
			return false
		}
	}
	return true
}

var punctuation = regexp.MustCompile(`[^a-z0-9]`)

func normalizeModelName(name string) string {
	return punctuation.ReplaceAllString(strings.ToLower(name), "")
}

// matchesModel reports whether one of the model's identifiers contains one of substrings.
func (c routingContext) matchesModel(substrings ...string) bool {
	for _, substring := range substrings {
		normalized := normalizeModelName(substring)
		if slices.ContainsFunc(c.modelNames, func(name string) bool { return strings.Contains(name, normalized) }) {
			return true
		}
	}
	return false
}

// isVideo prefers the decoded output to the request, and the request to the model's modality.
func (c routingContext) isVideo() bool {
	if sizes := c.state.Observed.OutputSizes; len(sizes) > 0 {
		return sizes[0].FrameCount > 1
	}
	if frameCount := c.baseline.getNumber("num_frames"); frameCount > 0 {
		return frameCount > 1
	}
	traits := c.state.LaunchConfig.Workload.Traits
	return traits.Modality == campaign.TextToVideo || traits.Modality == campaign.ImageToVideo
}

// countReplicaGPUs returns the number of GPUs that the parallel degrees of one request must multiply to.
func (c routingContext) countReplicaGPUs() int {
	replicaCount := max(1, c.stack.getNumber("dp_size")) * max(1, c.stack.getNumber("pp_size"))
	return max(1, len(c.state.LaunchConfig.Runtime.Devices)/int(replicaCount))
}
