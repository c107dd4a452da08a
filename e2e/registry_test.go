package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/engine/diffusion"
	"sgl-diffusion-engine/evidence/media"
)

// registryModel is a line of registry_stubs.py.
type registryModel struct {
	Model string   `json:"model"`
	Task  string   `json:"task"`
	Args  []string `json:"args"`
}

// generatedImages writes stand-in input images to a directory.
type generatedImages struct{ dir string }

func (generatedImages) GetSize(path string) (width, height int, err error) {
	return media.Tools{}.GetInputSize(path)
}

func (g generatedImages) Generate(width, height int) (string, error) {
	path := filepath.Join(g.dir, fmt.Sprintf("generated-%dx%d.png", width, height))
	return path, os.WriteFile(path, media.GeneratePicture(width, height, 1), 0o600)
}

func decodeLines[T any](t testing.TB, text string) (values []T) {
	t.Helper()
	for line := range strings.Lines(text) {
		var value T
		require.NoError(t, json.Unmarshal([]byte(line), &value), line)
		values = append(values, value)
	}
	return values
}

// runJobs gives each job to resolve_models.py, and returns the results in order.
func (a *agent) runJobs(action string, jobs []map[string]any) []diffusion.Probe {
	a.Helper()
	var lines []string
	for _, job := range jobs {
		lines = append(lines, string(campaign.JSON(job)))
	}
	a.writeFile(action+".in", strings.Join(lines, "\n"))
	a.runShell(`HF_HUB_CACHE=$PWD/stubs/hub SGLANG_DIFFUSION_CACHE_ROOT=$PWD/cache PYTHONPATH=$1 python -B "$2" "$3" "$3.in" "$3.out" > "$3.log"`,
		getTestbedScript(a, "../../controller/engine/diffusion/python"), getTestbedScript(a, "resolve_models.py"), action)
	results := decodeLines[diffusion.Probe](a, a.readFile(action+".out"))
	require.Len(a, results, len(jobs))
	return results
}

// listAllRequests returns the frozen, control, warm-up and profile requests of a probed command.
func (a *agent) listAllRequests(probe diffusion.Probe) []campaign.Params {
	a.Helper()
	workload, _, err := probe.Freeze(diffusion.GetBundledPrompts(probe.Traits.Modality))
	require.NoError(a, err)
	control, _ := diffusion.PlanControl(workload)
	untimed, err := diffusion.PlanUntimedRequests(workload, workload.Requests, diffusion.WarmupOptions{}, generatedImages{a.dir})
	require.NoError(a, err)
	return slices.Concat(workload.Requests[:1], control[:1], untimed.Warmups, []campaign.Params{untimed.Described, untimed.Profile})
}

func TestSGLangResolvesEveryModelOfItsRegistry(t *testing.T) {
	t.Parallel()
	a := newTestbedAgent(t)
	models := decodeLines[registryModel](t, a.runShell(`python -B "$1" stubs`, getTestbedScript(t, "registry_stubs.py")))
	var probeJobs, resolveJobs []map[string]any
	for _, model := range models {
		probeJobs = append(probeJobs, map[string]any{"args": append([]string{"--model-path", model.Model, "--prompt", "A crane lifts off"}, model.Args...)})
	}
	var accepted []registryModel
	nonVisualCount := 0
	for index, probe := range a.runJobs("probe", probeJobs) {
		model := models[index]
		switch {
		case model.Task == "VLA_ACTION" || model.Task == "I2M":
			nonVisualCount++
			assert.NotEmpty(t, probe.Error, "%s has no output to compare, so launch must refuse it", model.Model)
		case probe.Error != "":
			t.Logf("refused at launch: %s: %s", model.Model, probe.Error)
		default:
			assert.NotContains(t, probe.Server.Text("pipeline_config"), "Diffusers", "%s fell back to diffusers", model.Model)
			accepted = append(accepted, model)
			resolveJobs = append(resolveJobs, map[string]any{"server_args": probe.ServerArgs, "requests": a.listAllRequests(probe)})
		}
	}
	for index, result := range a.runJobs("resolve", resolveJobs) {
		assert.Empty(t, result.Error, "launch accepts %s, so each of its requests must resolve", accepted[index].Model)
	}
	visualCount := len(models) - nonVisualCount
	t.Logf("%d of %d image and video models resolve; %d more make robot actions or meshes", len(accepted), visualCount, nonVisualCount)
	assert.GreaterOrEqual(t, float64(len(accepted)), 0.95*float64(visualCount))
}
