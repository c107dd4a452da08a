package diffusion

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sgl-diffusion-engine/campaign"
	policy "sgl-diffusion-engine/verifier/diffusion"
)

var (
	shapeFields    = []string{"width", "height", "num_frames", "fps", "num_inference_steps"}
	guidanceFields = []string{"guidance_scale", "guidance_scale_2", "true_cfg_scale"}
)

// Freeze pins one request per prompt: what the user typed, and the model's defaults for the rest.
func (p Probe) Freeze(prompts []string) (workload campaign.Workload, notices []string, err error) {
	workload = campaign.Workload{
		Kind: campaign.DiffusionKind, Model: p.Server.Text("model_path"), ServerArgs: p.ServerArgs, Traits: p.Traits,
		Objective: campaign.MinimizeLatency(),
	}
	for i, prompt := range prompts {
		row := i % len(p.Typed)
		request := campaign.Overlay(p.Defaults[row], p.Typed[row], campaign.Params{"prompt": campaign.JSON(prompt)})
		workload.Requests = append(workload.Requests, request)
	}
	workload.Scenarios = p.groupScenarios(workload.Requests)
	if len(workload.Scenarios) > 1 {
		notices = append(notices, describeScenarios(workload.Scenarios))
	}
	return workload, slices.Concat(notices, p.listNotices(workload, campaign.Overlay(p.Defaults...)), p.Notices), nil
}

// groupScenarios returns one scenario for each shape, weighted by its number of rows in the user's manifest.
func (p Probe) groupScenarios(requests []campaign.Params) (scenarios []campaign.Scenario) {
	for i, request := range requests {
		name := describeShape(request)
		if slices.ContainsFunc(requests, func(other campaign.Params) bool { return other.Text("fps") != request.Text("fps") }) {
			name += " and " + request.Text("fps") + " fps"
		}
		index := slices.IndexFunc(scenarios, func(scenario campaign.Scenario) bool { return scenario.Name == name })
		if index < 0 {
			index, scenarios = len(scenarios), append(scenarios, campaign.Scenario{Name: name, Weight: 1})
		}
		scenarios[index].RequestIndexes = append(scenarios[index].RequestIndexes, i)
		if i < len(p.ShapeRowCounts) {
			scenarios[index].Weight = float64(p.ShapeRowCounts[i])
		}
	}
	if len(scenarios) == 1 {
		return []campaign.Scenario{campaign.NewSingleScenario(len(requests))}
	}
	return scenarios
}

func describeScenarios(scenarios []campaign.Scenario) string {
	var parts []string
	for _, scenario := range scenarios {
		parts = append(parts, fmt.Sprintf("%s (weight %g)", scenario.Name, scenario.Weight))
	}
	return "Each shape is a scenario, and the speed-up is their weighted geometric mean: " + strings.Join(parts, ", ") + "."
}

func (p Probe) listNotices(workload campaign.Workload, defaults campaign.Params) (notices []string) {
	if len(defaults) > 0 {
		var values []string
		for name, value := range campaign.Sorted(defaults) {
			if text := []rune(string(value)); len(text) > 40 {
				value = []byte(string(text[:36]) + `…"`)
			}
			values = append(values, name+" "+string(value))
		}
		notices = append(notices, "Not set by the command, so frozen at the model's defaults: "+strings.Join(values, ", ")+".")
	}
	first := workload.Requests[0]
	if asTyped := campaign.Overlay(p.BenchmarkDefaults, p.Typed[0]); p.BenchmarkDefaults != nil && describeShape(asTyped) != describeShape(first) {
		notices = append(notices, fmt.Sprintf("The benchmark by itself would measure %s. This campaign measures %s, from the model's defaults; add flags such as --width to change that.", describeShape(asTyped), describeShape(first)))
	}
	for _, flag := range p.TakenOver {
		notices = append(notices, fmt.Sprintf("The controller takes over %s: each run has its own outputs, ports and logs, under the campaign's runs/ directory.", flag))
	}
	if p.NumPrompts != 0 && p.NumPrompts != campaign.PromptCount {
		notices = append(notices, fmt.Sprintf("--num-prompts %d is replaced: a run always scores %d prompts.", p.NumPrompts, campaign.PromptCount))
	}
	if images := policy.ListInputImages(first); len(images) > 0 && slices.Equal(images, policy.ListInputImages(workload.Requests[1])) {
		notices = append(notices, "The requests share an input image, whose encoding SGLang caches after the first. "+
			"To measure that stage in each, give a directory of images as the benchmark's --dataset-path.")
	}
	if p.Platform == campaign.CPU {
		notices = append(notices, "SGLang runs on the CPU here, so no figure of this campaign says anything about a GPU.")
	}
	return notices
}

func describeShape(request campaign.Params) string {
	size := fmt.Sprintf("%sx%sx%s", request["width"], request["height"], request["num_frames"])
	if !request.Has("width") || !request.Has("height") {
		size = "the size that the model chooses"
	}
	return fmt.Sprintf("%s at %s steps", size, request["num_inference_steps"])
}

// listDeviceIndexes returns the index of each rank's device among the visible ones.
func (p Probe) listDeviceIndexes() (indexes []int) {
	chosen := strings.FieldsFunc(string(p.Server["gpu_ids"]), func(r rune) bool { return r < '0' || r > '9' })
	for rank := range int(p.Server.Number("num_gpus")) {
		index := int(p.Server.Number("base_gpu_id")) + rank
		if rank < len(chosen) {
			index, _ = strconv.Atoi(chosen[rank]) // digits only
		}
		indexes = append(indexes, index)
	}
	return indexes
}
