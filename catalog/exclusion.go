package catalog

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"

	"sgl-diffusion-engine/campaign"
)

// conditions has the values of Method.RuledOutBy. Each returns its reason, or "" if it does not hold.
var conditions = map[string]func(settings) string{
	"cuda_graph":        requireFalse("enable_breakable_cuda_graph"),
	"fsdp":              requireFalse("use_fsdp_inference"),
	"ring":              requireDegreeOne("ring_degree"),
	"sequence_parallel": requireDegreeOne("sp_degree", "ulysses_degree", "ring_degree", "kv_gather_degree"),
	"cfg_parallel": func(s settings) string {
		// An explicit size overrides enable_cfg_parallel.
		if size := s.getNumber("cfg_parallel_size"); size > 1 || size == 0 && s.isTrue("enable_cfg_parallel") {
			return "CFG parallel is on (enable_cfg_parallel is true)"
		}
		return ""
	},
	"no_teacache_params": func(s settings) string {
		if value, isKnown := s["teacache_params"]; isKnown && value == "" {
			return "the model has no TeaCache coefficients (teacache_params is null)"
		}
		return ""
	},
}

func requireFalse(name string) func(settings) string {
	return func(s settings) string {
		if s.isTrue(name) {
			return "it cannot act while " + name + " is true"
		}
		return ""
	}
}

func requireDegreeOne(names ...string) func(settings) string {
	return func(s settings) string {
		for _, name := range names {
			if s.getNumber(name) > 1 {
				return "it cannot act while " + name + " is " + s[name]
			}
		}
		return ""
	}
}

// findExclusionReason returns why a method cannot be used in the campaign, or "".
// Reasons that nothing can change come first, and a missing package last.
func (c routingContext) findExclusionReason(method Method, isInStack bool) string {
	if quality := c.state.SearchConfig.Quality; !quality.Admits(method.Technique().GetStrictestClass()) {
		return "the campaign's quality is " + string(quality)
	}
	if isInStack {
		return "" // a verified run outweighs the catalog
	}
	return cmp.Or(
		c.findHardwareReason(method), c.findModelReason(method), c.findScheduleReason(method.Schedule),
		c.findSettingsReason(method), c.findResidencyReason(method.Needs), c.findPackageReason(method.Needs),
	)
}

func (c routingContext) findHardwareReason(method Method) string {
	needs, platform, capability := method.Needs, c.state.LaunchConfig.Runtime.Platform, c.state.LaunchConfig.Sheet.ComputeCapability
	switch {
	case platform == "cpu" && (needs.GPU || needs.Capability > 0 || needs.GPUs > 0):
		return "it needs a GPU"
	case needs.GPUs > c.countReplicaGPUs():
		return fmt.Sprintf("it needs %d GPUs or more", needs.GPUs)
	case method.Fill == fillCFGLayout && c.countReplicaGPUs()%2 != 0:
		return fmt.Sprintf("it needs an even GPU count, and there are %d", c.countReplicaGPUs())
	case needs.Capability > 0 && platform != "cuda":
		return "it needs CUDA"
	case needs.Capability > capability:
		return fmt.Sprintf("it needs compute capability %.1f, and the GPU has %.1f", needs.Capability, capability)
	case len(needs.Architectures) > 0 && !slices.Contains(needs.Architectures, int(capability)),
		len(needs.Capabilities) > 0 && !slices.ContainsFunc(needs.Capabilities, func(supported float64) bool { return math.Abs(supported-capability) < 0.01 }):
		return fmt.Sprintf("it has no kernels for compute capability %.1f", capability)
	}
	return ""
}

func (c routingContext) findModelReason(method Method) string {
	needs := method.Needs
	switch lacking := c.state.LaunchConfig.UnsupportedMethods[method.ID]; {
	case slices.Contains(needs.Traits, "video") && !c.isVideo():
		return "it is for video"
	case slices.Contains(needs.Traits, "guidance") && !c.state.LaunchConfig.Workload.Traits.UsesCFG:
		return "it needs classifier-free guidance"
	case len(needs.Models) > 0 && !c.matchesModel(needs.Models...), c.matchesModel(needs.ExcludedModels...):
		return "it is for other models"
	case method.Switch != nil && lacking != "":
		return "the locked commit lacks " + lacking
	}
	return ""
}

func (c routingContext) findSettingsReason(method Method) string {
	if method.Switch != nil && c.isOnInBaseline(method) {
		return "the baseline has it on"
	}
	for _, name := range method.RuledOutBy {
		if reason := conditions[name](c.stack); reason != "" {
			return reason
		}
	}
	return ""
}

func (c routingContext) isOnInBaseline(method Method) bool {
	core := c.getCoreSwitch(method)
	if c.own.Contains(core) {
		return true
	}
	// Variables are not among the resolved settings. A resolved cpu_offload of false still allows offloading by layer.
	if len(core.Env) > 0 || method.Needs.Offloaded != "" {
		return false
	}
	// SGLang resolves ulysses_degree to the K/V-gather degree, although no Ulysses exchange runs.
	expected := listSettings(core)
	if expected["ulysses_degree"] != "" && c.baseline.getNumber("kv_gather_degree") > 1 {
		return false
	}
	return c.baseline.hasAll(expected)
}

// componentSettings has each component's prefix in the offload flags, and the selectors that include it in a list of components.
var componentSettings = map[string]struct {
	prefix   string
	selector *regexp.Regexp
}{
	"transformer":  {"dit", regexp.MustCompile(`\ball\b|dit\b|transformer`)},
	"text_encoder": {"text_encoder", regexp.MustCompile(`\b(all|default)\b|text.encoder`)},
	"vae":          {"vae", regexp.MustCompile(`\b(all|default)\b|vae`)},
}

// findResidencyReason needs the resolved settings, since SGLang chooses offloading from the free GPU memory.
func (c routingContext) findResidencyReason(needs Needs) string {
	name := cmp.Or(needs.Offloaded, needs.Streamed)
	component, isNeeded := componentSettings[name]
	_, isResolved := c.state.Observed.Settings["server."+component.prefix+"_cpu_offload"]
	if !isNeeded || !isResolved || component.selector.MatchString(c.stack["component_residency"]) {
		return ""
	}
	isStreamed := c.stack.isTrue(component.prefix+"_layerwise_offload") || component.selector.MatchString(c.stack["layerwise_offload_components"])
	isOffloaded := isStreamed || c.stack.isTrue(component.prefix+"_cpu_offload") || component.selector.MatchString(c.stack["cpu_offload_components"])
	switch {
	case !isOffloaded:
		return "the " + name + " is already resident on the GPU"
	case needs.Streamed != "" && !isStreamed:
		return "the " + name + " is not offloaded by layer"
	}
	return ""
}

// distributions maps a module to the package that provides it, where the names differ.
var distributions = map[string]string{"flashinfer": "flashinfer-python", "cutlass": "nvidia-cutlass-dsl"}

func (c routingContext) findPackageReason(needs Needs) string {
	installed, added := c.state.Observed.Modules, c.state.GetCandidate(c.state.Top).Build.Packages
	for _, module := range needs.Packages {
		distribution := campaign.PackageName(cmp.Or(distributions[module], module))
		isAdded := slices.ContainsFunc(added, func(pin string) bool { return campaign.PackageName(pin) == distribution })
		if installed != nil && !slices.Contains(installed, module) && !isAdded {
			return "the module " + module + " is not installed; a delivery's `packages` can add it"
		}
	}
	return ""
}
