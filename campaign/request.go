package campaign

import (
	"cmp"
	"encoding/json"
	"strings"

	"sigs.k8s.io/yaml"
)

// SchemaVersion is the version of every document that users and agents read or write.
const SchemaVersion = 1

// Request is what a user asks of launch, from a file or from flags.
type Request struct {
	SchemaVersion     int             `json:"schema_version"`
	Machine           string          `json:"machine"`
	Model             string          `json:"model"`
	SGLangCheckout    string          `json:"sglang_checkout"`
	SGLangRef         string          `json:"sglang_ref"`
	GPUCount          int             `json:"gpu_count"`
	TargetSpeedup     Target          `json:"target_speedup"`
	AllowQualityGated *bool           `json:"allow_quality_gated"`
	Quality           Class           `json:"quality"`
	Baseline          RequestBaseline `json:"baseline"`
	Source            RequestSource   `json:"source"`
	RunRoot           string          `json:"run_root"`
	IdempotencyKey    string          `json:"idempotency_key"`
	Limits            Limits          `json:"limits"`
	Budget            Budget          `json:"budget"`
	Prompts           string          `json:"prompts"`
	HoldoutPrompts    PromptSource    `json:"holdout_prompts,omitzero"`
	OutOfScopeStages  []string        `json:"out_of_scope_stages"`
	DeviceSheet       DeviceSheet     `json:"device_sheet"`
	Slurm             Slurm           `json:"slurm"`
	From              string          `json:"from"` // a campaign whose stack is the first candidate

	// The request's key hashes this struct, so a key added after format 1 must be omitted when it is empty.

	HoldoutImages string `json:"holdout_images,omitempty"` // a directory
	// Settings names variables and server flags whose values may be stored.
	Settings []string `json:"settings,omitempty"`
}

// RequestBaseline is the user's benchmark command.
type RequestBaseline struct {
	Cwd         string   `json:"cwd"`
	TimingScope string   `json:"timing_scope"`
	Command     string   `json:"command"`
	Argv        []Scalar `json:"argv"`
	Env         Env      `json:"env"`
}

// RequestSource names repositories other than the user's checkout.
type RequestSource struct {
	SGLangRepo    string `json:"sglang_repo"`
	SGLangRef     string `json:"sglang_ref"`
	FastVideoRepo string `json:"fastvideo_repo"`
	FastVideoRef  string `json:"fastvideo_ref"`
	KDAPilotRepo  string `json:"kda_pilot_repo"`
	KDAPilotRef   string `json:"kda_pilot_ref"`
}

// PromptSource is the name of a prompt file, or the prompts themselves.
type PromptSource struct {
	File    string
	Prompts []string
}

// UnmarshalJSON accepts a string or a list of strings.
func (p *PromptSource) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &p.File) != nil && json.Unmarshal(data, &p.Prompts) != nil {
		return BadInput("%.60s must be the path of a prompt file or a list of prompts", data)
	}
	return nil
}

// NewRequest returns a request with the default limits and budget.
func NewRequest() Request {
	defaults := NewDefaultSearchConfig()
	return Request{SchemaVersion: SchemaVersion, Limits: defaults.Limits, Budget: defaults.Budget}
}

// ParseRequest reads YAML or JSON.
func ParseRequest(data []byte) (Request, error) {
	request := NewRequest()
	text, err := decodeText(data)
	if err != nil {
		return request, err
	}
	if !json.Valid(text) {
		converted, err := yaml.YAMLToJSONStrict(text)
		if err != nil {
			return request, BadInput("%v%s", err, findYAMLHint(string(text)))
		}
		text = converted
	}
	err = decodeStrict(text, &request)
	return request, err
}

// findYAMLHint returns advice for a paste or editor artifact that the YAML parser's error does not name, or "".
func findYAMLHint(text string) string {
	switch {
	case strings.Contains(text, "```"):
		return "; remove the Markdown fence (```)"
	case strings.Contains(text, "\n\t"):
		return "; indent with spaces, not tabs"
	case strings.Contains(text, "\u00a0"):
		return "; replace the no-break spaces (U+00A0) with ASCII spaces"
	}
	return ""
}

// BuildSearchConfig validates the request and returns its search configuration.
func (r Request) BuildSearchConfig() (SearchConfig, error) {
	searchConfig := SearchConfig{Target: r.TargetSpeedup, Quality: r.Quality, Limits: r.Limits, Budget: r.Budget}
	losslessOnly := r.AllowQualityGated != nil && !*r.AllowQualityGated
	switch {
	case r.SchemaVersion != SchemaVersion:
		return searchConfig, BadInput("the request has schema_version %d, and this program reads %d", r.SchemaVersion, SchemaVersion)
	case r.SGLangCheckout == "" && r.Source.SGLangRepo == "":
		return searchConfig, BadInput("no SGLang source: give --sglang or sglang_checkout")
	case (r.Baseline.Command == "") == (len(r.Baseline.Argv) == 0):
		return searchConfig, BadInput("give the benchmark command in exactly one of --command, baseline.command or baseline.argv")
	case r.SGLangRef != "" && r.Source.SGLangRef != "" && r.SGLangRef != r.Source.SGLangRef:
		return searchConfig, BadInput("sglang_ref is %q but source.sglang_ref is %q; keep one", r.SGLangRef, r.Source.SGLangRef)
	case r.DeviceSheet.PeakTFLOPS < 0 || r.DeviceSheet.ComputeCapability < 0:
		return searchConfig, BadInput("device_sheet values must not be negative: peak_tflops is %g, compute_capability is %g",
			r.DeviceSheet.PeakTFLOPS, r.DeviceSheet.ComputeCapability)
	case losslessOnly && r.Quality == High:
		return searchConfig, BadInput("quality high contradicts allow_quality_gated: false; keep one")
	case r.Quality == "" && losslessOnly:
		searchConfig.Quality = Lossless
	case r.Quality == "":
		searchConfig.Quality = High
	}
	return searchConfig, cmp.Or(searchConfig.Validate(), r.Slurm.check())
}
