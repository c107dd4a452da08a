package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/cmd/sgl-diffusion-engine/demo"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/evidence/media"
	policy "sgl-diffusion-engine/verifier/diffusion"
)

const imageToVideo = demoCommand + " --model-path miniature/waves-i2v"

func (a *agent) readRecord(id string) *evidence.Record {
	a.Helper()
	run, err := a.loadState().FindRun(id)
	require.NoError(a, err)
	return a.readRunRecord(run)
}

func listStepCounts(measurements []evidence.Measurement) (counts []int) {
	for _, measurement := range measurements {
		counts = append(counts, measurement.Steps)
	}
	return counts
}

func TestAPastedScriptIsFrozen(t *testing.T) {
	a := newAgent(t)
	a.writeFile("bench/prompts.txt", benchmarkPrompts+"A sixth prompt\nNaN\n")
	frozen := a.requireSuccess("launch", "--dry-run", "--sglang", "sglang", "--target", "2x", "--command",
		"cd bench && export OMP_NUM_THREADS=1 && PYTHONPATH=../sglang/python:$PYTHONPATH "+demoCommand+" --num-prompts 5 2>&1 | tee log")
	assert.Equal(t, strings.Split(strings.TrimSpace(benchmarkPrompts), "\n"), decodeAs[[]string](a, frozen.Workload["prompts"]))
	notices := strings.Join(frozen.Notices, "\n")
	assert.Contains(t, notices, "| tee")
	assert.Contains(t, notices, "bench/prompts.txt holds 7 prompts")
}

func TestACampaignOnADirectoryOfImages(t *testing.T) {
	a := newAgent(t)
	for index := range 8 {
		height := 32 - 16*(index%2)
		a.writeFile(fmt.Sprintf("images/picture %d.png", index), string(media.GeneratePicture(32, height, uint64(100+index))))
	}
	launch := a.launch(imageToVideo+" --dataset-path images", "--target", "1.2x")
	assert.Contains(t, strings.Join(launch.Notices, "\n"), "are 32x32 and 32x16, not the 32x32 asked for")
	assert.Equal(t, campaign.OutputSize{Width: 32, Height: 16, FrameCount: 3}, decodeAs[[]campaign.OutputSize](a, launch.Workload["output_sizes"])[1])

	baseline := a.readRecord("r0001")
	require.Len(t, baseline.Warmups, 3, "each of the two image sizes is warmed up")
	for _, warmup := range baseline.Warmups {
		for _, scored := range baseline.Scored {
			assert.NotEqual(t, scored.Request.Text("prompt"), warmup.Request.Text("prompt"))
			assert.NotEqual(t, policy.ListInputImages(scored.Request), policy.ListInputImages(warmup.Request))
		}
	}

	a.runShell(`mv images moved-images`)
	won := a.requireAccepted(getCandidate(t, "exact-win"))
	require.Equal(t, campaign.TargetReached, won.Status)
	var holdout []string
	for _, request := range a.loadState().Attempts[0].Requests {
		holdout = append(holdout, evidence.ParseInputDigest(policy.ListInputImages(request)[0]))
	}
	assert.ElementsMatch(t, strings.Fields(a.runShell(`sha256sum moved-images/*[567].png | cut -c-64`)), holdout)
	a.requireSuccess("export", "--out", "bundle")
	assert.Contains(t, a.readFile("bundle/PULL_REQUEST.md"), "32 × 16")
	a.requireReproduction("sglang", "bundle", won.Verdict.Run)
}

func TestAnInputURLIsFrozenWithoutItsSignature(t *testing.T) {
	picture := media.GeneratePicture(32, 32, 100)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/cat.png" {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write(picture) // the launch reports a failed download
	}))
	defer server.Close()
	a := newAgent(t)
	writeManifest := func(name string) {
		a.writeFile("requests.jsonl", fmt.Sprintf(`{"prompt": "A cat yawns", "image_paths": ["%s/%s?signature=z6y5x4"]}`, server.URL, name))
	}
	writeManifest("absent.png")
	command := imageToVideo + " --request-manifest requests.jsonl"
	refusal := a.requireExit(2, "launch", "--sglang", "sglang", "--target", "2x", "--command", command)
	assert.Contains(t, refusal.Error.Message, "/absent.png: the server answered 404")
	writeManifest("cat.png")
	a.launch(command)
	assert.Equal(t, campaign.Digest(picture), evidence.ParseInputDigest(policy.ListInputImages(a.loadState().LaunchConfig.Workload.Requests[0])[0]))
	assert.Equal(t, a.getPath("requests.jsonl"), a.listFilesHolding("z6y5x4"))
}

func TestEveryOutputOfARequestIsJudged(t *testing.T) {
	a := newAgent(t)
	a.writeFile("requests.jsonl", `{"prompt": "A heron stands in a stream", "sampling_params": {"num_outputs_per_prompt": 2}}`)
	a.launch(demoCommand + " --request-manifest requests.jsonl")
	const generator = "runtime/entrypoints/diffusion_generator.py"
	for expected, edit := range map[string]demo.Edit{
		"prompt 1, output 1 and prompt 1, output 2 gave the same picture": {Path: generator, Old: "request.seed + index", New: "request.seed"},
		"prompt 1 gave 1 outputs, and the baseline gave 2":                {Path: generator, Old: "range(request.num_outputs_per_prompt)", New: "range(1)"},
	} {
		a.prepare(demo.Candidate{Technique: "kernel", Edits: []demo.Edit{edit}, Delivery: map[string]any{"hypothesis": "x"}})
		assert.Contains(t, a.requireExit(4, "measure").Verdict.Findings.String(), expected)
	}
	won := a.requireAccepted(getCandidate(t, "exact-win"))
	outputs, err := filepath.Glob(a.getPath("campaign/runs", won.Verdict.Run, "outputs/prompt-*"))
	require.NoError(t, err)
	assert.Len(t, outputs, 2*campaign.PromptCount)
	a.requireSuccess("report", "--out", "report.html")
}

func TestWarmUpsReachLateCodePaths(t *testing.T) {
	a := launchDemoCampaign(t)
	assert.Equal(t, []int{3, 3}, listStepCounts(a.readRecord("r0001").Warmups))
	a.prepare(getCandidate(t, "lossy-win"))
	assert.Equal(t, []int{3, 16}, listStepCounts(a.readRecord(a.runCommand("measure").Verdict.Run).Warmups), "a cache may start in any step")

	candidate := getCandidate(t, "exact-win")
	candidate.Delivery["warmup_steps"] = 9
	a.prepare(candidate)
	assert.Equal(t, []int{3, 9}, listStepCounts(a.readRecord(a.requireSuccess("measure").Verdict.Run).Warmups))
}

func TestAFileThatCodeReadsIsPartOfTheBuild(t *testing.T) {
	a := launchDemoCampaign(t)
	reader := demo.Candidate{Edits: []demo.Edit{{
		Path: "runtime/pipeline.py", New: "CARRY = float(open(__file__.split('/python/')[0] + '/TUNING.md').read())\n",
	}}}
	worktree := a.claim([]demo.Candidate{reader, getCandidate(t, "exact-win")})
	a.writeFile(filepath.Join(worktree, "TUNING.md"), "0.05")
	measured := a.requireSuccess("measure").Verdict
	a.writeFile(filepath.Join(worktree, "README.md"), "No code reads this file.")
	assert.Equal(t, measured.Run, a.requireSuccess("measure").Verdict.Run)
	a.writeFile(filepath.Join(worktree, "TUNING.md"), "-40")
	submitted := a.requireExit(4, "submit").Verdict
	assert.NotEqual(t, measured.Run, submitted.Run)
	assert.Equal(t, campaign.Rejected, submitted.Outcome)
}

func TestBuiltFilesOfTheInstallationReachEveryRun(t *testing.T) {
	a := newAgent(t)
	a.runShell(`cd sglang; echo _version.py >> .gitignore; echo 'from sglang._version import VERSION' >> python/sglang/__init__.py
		git commit -qam 'Import a generated module'; echo 'VERSION = "1"' > python/sglang/_version.py`)
	launch := a.launch("PYTHONPATH=sglang/python " + demoCommand)
	assert.Contains(t, strings.Join(launch.Notices, "\n"), "Runs use the 1 built files")
	a.runShell(`rm sglang/python/sglang/_version.py`)
	a.requireAccepted(getCandidate(t, "exact-win"))
	a.prepare(getCandidate(t, "lossy-win"))
	a.requireSuccess("exec", "--", "python3", "-c", "import sglang; assert sglang.VERSION == '1'")
	a.requireSuccess("export", "--out", "bundle")
	assert.NotContains(t, a.readFile("bundle/sglang.patch"), "_version.py")
}

func TestShellVariablesThatTheEngineDeclaresAreFrozen(t *testing.T) {
	a := newAgent(t)
	a.writeFile("sglang/"+demo.Package+"/envs.py", "environment_variables = {'WAVES_FP32_NORM': None}\n")
	a.runShell(`cd sglang; git add -A; git commit -qm 'Declare a variable'`)
	a.env = append(a.env, "WAVES_FP32_NORM=1", "TEAM_MODE=q8r2", "UNRELATED=1")
	a.launch(demoCommand, "--setting", "TEAM_MODE")
	env := a.loadState().LaunchConfig.Runtime.Env
	assert.Subset(t, env, campaign.Env{"WAVES_FP32_NORM": "1", "TEAM_MODE": "q8r2"})
	assert.NotContains(t, env, "UNRELATED")
}
