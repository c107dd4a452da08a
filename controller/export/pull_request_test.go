package export

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
)

func TestPullRequestFollowsTheTemplateAndOmitsWhatIsEmpty(t *testing.T) {
	f := newFixture(t)
	text := string(f.writeBundle(t, f.dir)[PullRequestFile])
	assert.Equal(t, []string{
		"# [diffusion] perf: speed up model by 1.50x", "## Motivation", "## Modifications", "## Accuracy Tests", "## Speed Tests and Profiling", "## Checklist",
	}, regexp.MustCompile(`(?m)^##? .*`).FindAllString(text, -1))
	for _, expected := range []string{"On by default: yes", "| 3.000 s | 2.000 s | -33.3% |", "There is no picture", "has not passed the final verification", `{"prompt":"A boat"}`} {
		assert.Contains(t, text, expected)
	}
	for _, unexpected := range []string{"memory", "Load and compile", "{}", "Server flags", "Scenarios", "placeholder"} {
		assert.NotContains(t, text, unexpected)
	}
}

func TestPullRequestShowsCostsScenariosAndStages(t *testing.T) {
	f := newFixture(t)
	f.state.Baseline = &campaign.Baseline{Seconds: 6, StageSeconds: map[string]float64{"Denoise": 5, "Decode": 1}}
	verdict := f.state.Candidates[0].Verdict
	verdict.StageSeconds = map[string]float64{"Denoise": 1.5, "Decode": 0.5}
	verdict.PeakMemoryBytes, verdict.LoadSeconds = campaign.CostPair{Baseline: 40 << 30, Candidate: 50 << 30}, campaign.CostPair{Candidate: 95}
	verdict.Scenarios = []campaign.ScenarioResult{{Name: "832x480", Speedup: 1.25, SpeedupLow: 1.2, SpeedupHigh: 1.3, BaselineSeconds: 5, Seconds: 4}}
	text := string(f.writeBundle(t, f.dir)[PullRequestFile])
	for _, expected := range []string{
		"| Peak memory | 40.00 GiB | 50.00 GiB | +25.0% |", "| Load and compile time | not measured | 95.0 s |  |",
		"| 832x480 | 5.000 s | 4.000 s | 1.25x (1.20 to 1.30) |", "| Denoise | 2.500 s | 1.500 s | -40.0% |\n| Decode | 0.5000 s | 0.5000 s | +0.0% |",
	} {
		assert.Contains(t, text, expected)
	}
}

func TestPublishedTextHasOneSpeedup(t *testing.T) {
	for expected, holdout := range map[string]campaign.Verdict{
		"1.50x": {Speedup: 1.45, SpeedupLow: 1.35, SpeedupHigh: 1.55, Seconds: 1},
		"1.25x": {Speedup: 1.25, SpeedupLow: 1.2, SpeedupHigh: 1.3, Seconds: 1},
	} {
		f := newFixture(t)
		holdout.Outcome, holdout.QualityClass = campaign.Verified, campaign.Exact
		f.state.Attempts = []campaign.Attempt{{Top: 1, Verdict: &holdout}}
		files := f.writeBundle(t, f.dir)
		for _, name := range []string{PullRequestFile, CommitsFile, ScriptFile} {
			speedups := regexp.MustCompile(`\d+\.\d+x`).FindAllString(string(files[name]), -1)
			assert.Equal(t, []string{expected}, campaign.ListDistinct(speedups), name)
			assert.Equal(t, expected == "1.25x", regexp.MustCompile("those of the holdout prompts").Match(files[name]), name)
		}
	}
}

func TestPullRequestSaysWhichLayersNeedSettings(t *testing.T) {
	f := newFixture(t)
	upper := f.state.Candidates[0]
	upper.ID, upper.Parent, upper.Technique = 2, 1, campaign.Cache
	upper.Delivery = campaign.Delivery{Hypothesis: "Reuse", Method: "cache.block", Activation: campaign.Activation{Env: campaign.Env{"SPAN": "3"}}}
	upper.Build.Activation, upper.Verdict = upper.Delivery.Activation, &campaign.Verdict{Gain: 2, Speedup: 3, QualityClass: campaign.High}
	f.state.Top, f.state.Candidates = 2, append(f.state.Candidates, upper)
	text, err := formatPullRequest(f.state, f.state.LaunchConfig.Workload.Requests, nil, true)
	require.NoError(t, err)
	assert.Contains(t, string(text), "  - Gain: 1.50x over the baseline; quality class `exact`\n  - It has no setting of its own\n"+
		"- **cache.block**: Reuse\n  - Gain: 2.00x on top of the earlier changes; quality class `high`\n  - Environment: `SPAN=3`\n\n**On by default: partly.**")
}

func TestOnlyTheScriptKeepsLocalPaths(t *testing.T) {
	f := newFixture(t)
	config, layer := &f.state.LaunchConfig, &f.state.Candidates[0]
	config.Machine, config.Workload.Model = "private-host", "/private/my models/Wan"
	config.Workload.ServerArgs = []campaign.Scalar{"--model-path", "/private/my models/Wan"}
	config.Runtime.Python, config.Runtime.Typed = []string{"/private/bin/python3", "-X", "pycache_prefix=/private/cache"}, []string{"HF_HOME", "PYTHONPATH"}
	config.Runtime.Env = campaign.Env{"HF_HOME": "/private/hub", "PYTHONPATH": "/private/lib", "SGLANG_CACHE_DIR": "/private/kernels"}
	activation := campaign.Activation{ServerArgs: []campaign.Scalar{"--table=/private/table"}, SamplingParams: campaign.Params{"mask": campaign.JSON("/private/mask")}}
	layer.Delivery = campaign.Delivery{Hypothesis: "Timed /private/c/worktrees/kernel/model.py on private-host", Activation: activation}
	layer.Build.Activation, layer.Build.Artifacts[0].Recipe = activation, "convert /private/my models/Wan/vae"
	f.state.Reviews = map[string]campaign.Review{"r0001": {Pass: true, Note: "Opened /private/c/runs/r0001/sheets/prompt-1.png"}}

	files := f.writeBundle(t, f.dir)
	for _, name := range []string{PullRequestFile, CommitsFile} {
		assert.NotRegexp(t, "private|models", string(files[name]), name)
		assert.Contains(t, string(files[name]), "Timed model.py on ", name)
		assert.Contains(t, string(files[name]), "--table=<table>", name)
	}
	for _, expected := range []string{"speed up Wan by", "On by default: no", "HF_HOME='<HF_HOME>'", "--model-path '<model-path>'", "each placeholder"} {
		assert.Contains(t, string(files[PullRequestFile]), expected)
	}
	assert.Contains(t, requireScript(t, f.dir, "bundle/apply_and_verify.sh sglang"), "--model-path '/private/my models/Wan'")
}

func TestPictureIsTheWorstSheetAndIsRemovedWhenStale(t *testing.T) {
	lossy := newFixture(t,
		evidence.Output{Sheet: "better.png", Distance: &evidence.Distance{SSIM: []float64{0.8, 0.8}}},
		evidence.Output{Sheet: "worse.png", Distance: &evidence.Distance{SSIM: []float64{1, 0.7}}})
	files := lossy.writeBundle(t, lossy.dir)
	assert.Equal(t, "worse.png", requireScript(t, lossy.dir, "cat bundle/"+PictureFile))
	assert.Contains(t, string(files[PullRequestFile]), "](comparison.png)")
	assert.Contains(t, string(files[PullRequestFile]), "number 2 of 2. Its prompt is: Prompt of worse.png")
	assert.Contains(t, string(files[SumsFile]), PictureFile)

	newFixture(t).writeBundle(t, lossy.dir)
	assert.NoFileExists(t, filepath.Join(lossy.dir, "bundle", PictureFile))

	sheet := filepath.Join(lossy.archive.Dir, evidence.GetRunDir("r0001"), "worse.png")
	require.NoError(t, os.Remove(sheet))
	require.NoError(t, os.WriteFile(sheet, []byte("edited"), 0o600))
	_, _, err := BuildBundle(lossy.archive, lossy.state)
	assert.ErrorContains(t, err, "changed after it was sealed")
}
