package diffusion

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/engine"
	"sgl-diffusion-engine/controller/engine/python"
	"sgl-diffusion-engine/evidence/runlog"
	policy "sgl-diffusion-engine/verifier/diffusion"
)

// Probe is what the locked SGLang's own parser made of a command.
type Probe struct {
	Error      string            `json:"error"`
	Source     string            `json:"source"`
	ServerArgs []campaign.Scalar `json:"server_args"`
	TakenOver  []string          `json:"taken_over"`
	Server     campaign.Params   `json:"server"`

	Notices []string `json:"notices"`

	// Typed holds one entry, or one per request of a manifest or an image dataset.
	// Defaults holds, for each entry, the model's defaults that can be pinned.
	Typed             []campaign.Params    `json:"typed"`
	Defaults          []campaign.Params    `json:"defaults"`
	BenchmarkDefaults campaign.Params      `json:"benchmark_defaults"`
	Traits            campaign.ModelTraits `json:"traits"`

	// Prompts are the first five of the PromptCount that the command, or its PromptSource, holds.
	Prompts      []string `json:"prompts"`
	PromptCount  int      `json:"prompt_count"`
	PromptSource string   `json:"prompt_source"` // a manifest or an image dataset
	PromptFile   string   `json:"prompt_file"`   // which the probe does not read
	// ShapeRowCounts has, for each entry of Typed, the number of rows of PromptSource that have its shape.
	ShapeRowCounts []int    `json:"shape_row_counts"`
	SpareImages    []string `json:"spare_images"` // of the dataset, after the fifth
	NumPrompts     int      `json:"num_prompts"`
	Manifest       string   `json:"manifest"`
	Config         string   `json:"config"`

	Offer    campaign.Capabilities `json:"offer"`
	Platform string                `json:"platform"`
	FFmpeg   string                `json:"ffmpeg"`
}

// runProbe runs the command's entry point from checkout, in the directory where it was typed, and loads no model.
func runProbe(ctx context.Context, spec engine.FreezeSpec) (Probe, error) {
	command, runtime, checkout, redact := spec.Command, spec.Runtime, spec.Checkout, spec.Redact
	var probe Probe
	private, err := os.MkdirTemp("", "sgl-probe-")
	if err != nil {
		return probe, err
	}
	defer os.RemoveAll(private)
	report := filepath.Join(private, "report.json")
	process, err := buildScriptCommand(ctx, runtime, private, "probe.py", report)
	if err != nil {
		return probe, err
	}
	process.Dir, process.Env = spec.WorkDir, python.BuildEnviron(runtime, campaign.Overlay(policy.GetPrivateVariables(private), python.GetImportVariables(runtime, checkout, "")))
	process.Stdin = bytes.NewReader(campaign.JSON(map[string]any{"entry": command.Entry, "args": append([]string{}, command.Args...)}))
	output, failure := process.CombinedOutput()
	log := redact(string(output))
	if lines := policy.ListPipelineFallbacks(log); len(lines) > 0 {
		return probe, campaign.BadInput("SGLang would run this model on diffusers, where no change to SGLang counts. "+
			"Check --model-path and --backend, and that the model's model_index.json can be read. SGLang says: %s", lines[0])
	}
	if failure != nil {
		return probe, campaign.BadInput("the locked SGLang refuses the command: %s", removeFlagValues(runlog.GetLastLines(log, 1)))
	}
	data, err := os.ReadFile(report)
	if err != nil {
		return probe, campaign.BadInput("the command ends without asking for a generation")
	}
	if err := json.Unmarshal(data, &probe); err != nil {
		return probe, err
	}
	if probe.Error != "" {
		return probe, campaign.BadInput("the command cannot be frozen with %s: %s", runtime.Python[0], redact(probe.Error))
	}
	if !strings.HasPrefix(probe.Source, checkout) {
		return probe, campaign.BadInput("%s imports SGLang from %q even with the locked commit first on PYTHONPATH; "+
			"remove the import hook or .pth file that does this", runtime.Python[0], probe.Source)
	}
	return probe, nil
}

var flagName = regexp.MustCompile(`(?:^| )--[\w.-]+`)

// removeFlagValues keeps only the flags of a parser's list of unrecognized arguments. Their values may be secrets.
func removeFlagValues(message string) string {
	const marker = "unrecognized arguments:"
	before, arguments, found := strings.Cut(message, marker)
	if flags := flagName.FindAllString(arguments, -1); found && len(flags) > 0 {
		return before + marker + strings.Join(flags, "")
	}
	return message
}
