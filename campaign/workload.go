package campaign

import "slices"

// Workload is the frozen job that every run performs.
type Workload struct {
	Kind       WorkloadKind `json:"kind"`
	Model      string       `json:"model"`
	ServerArgs []Scalar     `json:"server_args"`
	// Requests are scored in this order. Each holds its prompt and every pinned sampling value.
	Requests  []Params    `json:"requests"`
	Scenarios []Scenario  `json:"scenarios"`
	Objective Objective   `json:"objective"`
	Traits    ModelTraits `json:"traits"`
}

// WorkloadKind selects the engine that runs a workload and the policy that checks it.
type WorkloadKind string

// DiffusionKind is image or video generation with SGLang Diffusion.
const DiffusionKind WorkloadKind = "diffusion"

// Scenario is a group of requests of one shape. A speed-up is the weighted geometric mean over the scenarios.
type Scenario struct {
	// Name is set if the workload has several scenarios.
	Name           string  `json:"name,omitempty"`
	RequestIndexes []int   `json:"request_indexes"`
	Weight         float64 `json:"weight"`
}

// NewSingleScenario returns the scenario that holds all of requestCount requests.
func NewSingleScenario(requestCount int) Scenario {
	scenario := Scenario{Weight: 1}
	for index := range requestCount {
		scenario.RequestIndexes = append(scenario.RequestIndexes, index)
	}
	return scenario
}

// CountHoldoutTemplates returns the number of requests that a final verification derives its own from.
func (w Workload) CountHoldoutTemplates() int { return max(HoldoutPromptCount, len(w.Scenarios)) }

// FindRequestIndex returns the index of the benchmark request whose shape a run's timed request at position has.
// Holdout requests take the scenarios in turn.
func (w Workload) FindRequestIndex(promptSet PromptSetID, position int) int {
	if promptSet == BenchmarkPrompts {
		return position % len(w.Requests)
	}
	position %= w.CountHoldoutTemplates()
	indexes := w.Scenarios[position%len(w.Scenarios)].RequestIndexes
	return indexes[position/len(w.Scenarios)%len(indexes)]
}

// Objective is the metric that a campaign improves.
type Objective struct {
	Metric   string `json:"metric"`
	Maximize bool   `json:"maximize"`
}

// MinimizeLatency returns the objective of a workload whose requests are timed one at a time.
func MinimizeLatency() Objective { return Objective{Metric: "latency"} }

// ComputeCost maps a value of the metric to a number for which less is better, so that a ratio of costs is a speed-up.
func (o Objective) ComputeCost(value float64) float64 {
	if o.Maximize {
		return 1 / value
	}
	return value
}

// Modality names the input and the output of a model, which decide the prompts that suit it.
type Modality string

// The modalities.
const (
	TextToVideo  Modality = "text_to_video"
	TextToImage  Modality = "text_to_image"
	ImageToVideo Modality = "image_to_video"
	ImageToImage Modality = "image_to_image"
)

// ModelTraits are what the locked SGLang reported about the model at launch.
type ModelTraits struct {
	Modality Modality `json:"modality"`
	// UsesCFG reports whether a step makes a guided and an unguided pass. Embedded guidance is not CFG.
	UsesCFG bool `json:"uses_cfg"`
	// HasFixedGuidance reports whether the model refuses guidance values other than the frozen ones.
	HasFixedGuidance bool `json:"has_fixed_guidance"`
	// ShortStepCount is the smallest step count that the model accepts and that reaches all of its transformers.
	// It is 0 if the model accepts only the frozen count.
	ShortStepCount int `json:"short_step_count"`
}

// ListPrompts lists the scored prompts.
func (w Workload) ListPrompts() []string {
	prompts := make([]string, len(w.Requests))
	for i, request := range w.Requests {
		prompts[i] = request.Text("prompt")
	}
	return prompts
}

// OutputSize is the geometry of a decoded output.
type OutputSize struct {
	Width      int `json:"width"`
	Height     int `json:"height"`
	FrameCount int `json:"num_frames"`
}

// Observed is what the baseline run showed of the model and its environment.
// It is empty before the baseline is measured, and for a baseline of format 1.
type Observed struct {
	// StepCount is the number of denoising steps that a scored request ran, or 0 if the pipeline reports none.
	StepCount int `json:"step_count"`
	// Settings are as SGLang resolved them, by qualified name: server.enable_cfg_parallel, sampling.quality,
	// pipeline.vae_tiling, pipeline.vae_config.use_parallel_decode.
	Settings Params `json:"settings"`
	// Modules lists the optional Python modules of the catalog that the workload's interpreter can import.
	// It is nil if that is unknown.
	Modules []string `json:"modules"`
	// OutputSizes has the size of each scored request's first output.
	OutputSizes []OutputSize `json:"output_sizes"`
}

// DescribeWorkload returns the workload as responses and the manifest show it. Once the baseline is measured,
// width and height are those of its first output, which a model may derive from the input image.
func (s State) DescribeWorkload() Params {
	workload := s.LaunchConfig.Workload
	summary := Overlay(workload.Requests[0], Params{
		"model": JSON(workload.Model), "prompts": JSON(workload.ListPrompts()), "server_args": JSON(workload.ServerArgs),
	})
	delete(summary, "prompt")
	if sizes := s.Observed.OutputSizes; len(sizes) > 0 {
		summary["width"], summary["height"], summary["output_sizes"] = JSON(sizes[0].Width), JSON(sizes[0].Height), JSON(sizes)
	}
	return summary
}

// ListDistinct returns items without repeats, in the order of their first occurrence.
func ListDistinct[T comparable](items []T) (distinct []T) {
	for _, item := range items {
		if !slices.Contains(distinct, item) {
			distinct = append(distinct, item)
		}
	}
	return distinct
}
