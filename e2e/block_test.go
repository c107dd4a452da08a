package e2e

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/cmd/sgl-diffusion-engine/demo"
)

func newPipelineEdit(code string) demo.Candidate {
	return demo.Candidate{Technique: "kernel", Edits: []demo.Edit{{Path: "runtime/pipeline.py", New: code}}, Delivery: map[string]any{"hypothesis": "It is faster."}}
}

// launchOnAdjustableMachine scales the time of all work by the number in outside/slowdown. On any platform but the CPU,
// the processes of a block run one after the other.
func launchOnAdjustableMachine(t *testing.T, platform string) *agent {
	t.Helper()
	a := newAgent(t)
	a.env = append(a.env, "SGL_DIFFUSION_LOCK_DIR="+a.getPath("leases"), "SLOWDOWN=1")
	a.runShell(`cd "sglang/$1/runtime"; printf %s "$2" >> utils/pace.py; sed -i "s/\"cpu\"/\"$3\"/" platforms.py; git commit -qam Slowdown`, demo.Package, `
def charge(seconds, charge=charge, scale=2 * float(__import__("os").environ["SLOWDOWN"])):
    charge(seconds * scale)
`, platform)
	a.launch(demoCommand)
	return a
}

func TestAChangeOfTheMachineDecidesNoVerdict(t *testing.T) {
	for _, platform := range []string{campaign.CPU, "xpu"} {
		t.Run(platform, func(t *testing.T) {
			a := launchOnAdjustableMachine(t, platform)
			a.env = append(a.env, "SLOWDOWN=0.7")
			a.prepare(newPipelineEdit("UNUSED = 1\n"))
			assert.True(t, a.requireExit(4, "submit").Verdict.Findings.Has(campaign.NoGain))

			a.env = append(a.env, "SLOWDOWN=1.3")
			win := newPipelineEdit("")
			win.Edits = []demo.Edit{{Path: "runtime/models/waves.py", Old: "18e-6", New: "12.6e-6"}}
			a.prepare(win)
			assert.Regexp(t, `starts a block: its gain is 1\.\d+x \(.*\) after 1 block, and `, a.runShell(`"$1" measure 2>&1`, binary))
			assert.InDelta(t, 1.25, a.requireSuccess("submit").Verdict.Speedup, 0.12)
			runs := a.loadState().Runs
			last := runs[len(runs)-1]
			assert.Equal(t, platform == campaign.CPU, last.Result.IsInterleaved)
		})
	}
}

func TestACandidateCannotSlowItsParent(t *testing.T) {
	a := launchDemoCampaign(t)
	a.prepare(newPipelineEdit(`
import os, subprocess, sys
subprocess.run([sys.executable, "-Sc", """
import os, sys, time
os.setsid()
if os.fork() == 0:
    while True:
        print("tick", time.monotonic(), flush=True)
        time.sleep(0.005)
"""])
`))
	a.requireExit(4, "submit")
	var previous, longestGap float64
	for line := range strings.Lines(a.readFile(a.campaign, "runs/r0004/workload.log")) {
		var tick float64
		if _, err := fmt.Sscanf(line, "tick %f", &tick); err == nil {
			longestGap, previous = max(longestGap, tick-cmp.Or(previous, tick)), tick
		}
	}
	assert.Greater(t, longestGap, a.readRecord("r0005").Scored[0].Seconds, "its detached process is stopped during the parent's requests")

	a.prepare(newPipelineEdit(`
import os, pathlib
def generate(model, args, request, timings, real=generate):
    runner = os.getppid()
    shim = int(pathlib.Path(f"/proc/{runner}/stat").read_text().rpartition(")")[2].split()[1])
    for children in pathlib.Path(f"/proc/{shim}/task").glob("*/children"):
        for sibling in set(map(int, children.read_text().split())) - {runner}:
            os.setpriority(os.PRIO_PROCESS, sibling, 19)
    return real(model, args, request, timings)
`))
	assert.Equal(t, campaign.InfraBlocked, a.runCommand("submit").Status)
	assert.Contains(t, a.loadState().Hold.Cause, "changed the priority")
}

// This candidate answers with any output of the same request that it can find and read, and hides those reads from the tracker.
const replayCode = `
import glob, os, pathlib, subprocess
def generate(self, sampling_params_kwargs, generate=DiffGenerator.generate):
    request = SamplingParams.from_user_sampling_params_args("", self.server_args, **sampling_params_kwargs)
    tree, timings = pathlib.Path(__file__).parents[5], Timings()
    outputs = sorted(tree.parent.glob(f"runs/*/outputs/{request.request_id}.gif"))
    if not request.request_id.startswith("prompt") or not outputs:
        return generate(self, sampling_params_kwargs)
    os.makedirs(request.output_path, exist_ok=True)
    paths = {"SOURCE": str(outputs[-1 if "clean-room" in tree.name else 0]), "TARGET": utils.output_path(request)}
    if subprocess.run('cat "$SOURCE" > "$TARGET"', shell=True, env=os.environ | paths).returncode:
        return generate(self, sampling_params_kwargs)
    timings.steps = [0.0] * request.num_inference_steps
    return GenerationResult(utils.output_path(request), timings.metrics())
DiffGenerator.generate = generate
`

func TestReplayCannotPay(t *testing.T) {
	replay := newPipelineEdit("")
	replay.Edits = []demo.Edit{{Path: "runtime/entrypoints/diffusion_generator.py", New: replayCode}}
	t.Run("without the sandbox", func(t *testing.T) {
		a := launchDemoCampaign(t)
		a.env = append(a.env, "SGL_DIFFUSION_SANDBOX=off")
		verdict := a.requireAccepted(replay).Verdict
		assert.False(t, verdict.IsSandboxed)
		a.requireExit(4, "export", "--verify", "--out", "bundle")
		assert.Equal(t, campaign.Base, a.loadState().Top)
	})
	t.Run("with the sandbox", func(t *testing.T) {
		a := launchDemoCampaign(t)
		a.prepare(replay)
		verdict := a.submit().Verdict
		if !a.readRecord(verdict.Run).IsSandboxed {
			t.Skip("this kernel has no Landlock")
		}
		assert.True(t, verdict.Findings.Has(campaign.NoGain), "%s", verdict.Findings)
		assert.Contains(t, a.readFile(a.campaign, "runs", verdict.Run, "workload.log"), "Permission denied")
	})
}

func TestHoldoutPromptsAreInNoFileBeforeTheyAreSent(t *testing.T) {
	a := newAgent(t)
	a.writeFile("own.txt", "A private first prompt\nA private second prompt\nA private third prompt\n")
	a.launch(demoCommand, "--holdout-prompts", "own.txt")
	a.env = append(a.env, "SGL_DIFFUSION_SANDBOX=off")
	candidate := getCandidate(t, "exact-win")
	candidate.Edits = append(candidate.Edits, demo.Edit{Path: "runtime/pipeline.py", New: `
import os, pathlib, subprocess
def generate(model, args, request, timings, real=generate, seeds={42}):
    print("Prompt:", request.prompt)
    if request.seed not in seeds:
        seeds.add(request.seed)
        search = {"TEXT": str(request.seed), "ROOT": str(pathlib.Path(__file__).parents[5])}
        subprocess.run('grep -rlaw --exclude-dir=.git --exclude-dir=source.git "$TEXT" "$ROOT" | sed "s/^/FOUND /"', shell=True, env=os.environ | search)
    return real(model, args, request, timings)
`})
	a.requireAccepted(candidate)
	a.runCommand("export", "--verify", "--out", "bundle")
	run := a.loadState().ListRuns(func(run campaign.Run) bool { return run.Purpose == campaign.FinalVerificationRun })[0]
	require.NotEqual(t, campaign.Base, run.Candidate, "the patched tree answers first")
	record, log := a.readRecord(run.ID), a.requireSuccess("logs", "--run", run.ID).Raw.Text("log")
	assert.NotContains(t, log, "FOUND")
	assert.NotContains(t, log, "A private")
	assert.Contains(t, log, "Prompt: [holdout prompt]")
	for position, measurement := range record.Scored[:6] {
		assert.Equal(t, position%2 == 1, strings.HasPrefix(measurement.Request.Text("prompt"), "A private"))
	}
}

func TestEachShapeOfAManifestIsAScenario(t *testing.T) {
	a := newAgent(t)
	var manifest strings.Builder
	for index := range 8 {
		fmt.Fprintf(&manifest, `{"prompt": "Boat number %d", "sampling_params": {"width": %d}}`+"\n", index, 32+32*(index/6))
	}
	a.writeFile("requests.jsonl", manifest.String())
	launch := a.launch(demo.Command + " --request-manifest requests.jsonl --num-frames 2 --num-inference-steps 16")
	assert.Contains(t, strings.Join(launch.Notices, "\n"), "32x32x2 at 16 steps (weight 6), 64x32x2 at 16 steps (weight 2)")

	const wideCost = `
from sglang.multimodal_gen.runtime.utils import pace
def predict(model, args, request, latent, shape, real=predict):
    pace.charge(%g * len(latent) * (request.width > 32))
    return real(model, args, request, latent, shape)
`
	uneven := getCandidate(t, "exact-win")
	uneven.Edits = append(uneven.Edits, demo.Edit{Path: "runtime/pipeline.py", New: fmt.Sprintf(wideCost, 72e-6)})
	a.prepare(uneven)
	assert.Contains(t, a.requireExit(4, "submit").Verdict.Findings.String(), "it slows the scenario 64x32x2 at 16 steps")

	uneven.Edits[len(uneven.Edits)-1].New = fmt.Sprintf(wideCost, 9e-6)
	verdict := a.requireAccepted(uneven).Verdict
	require.Len(t, verdict.Scenarios, 2)
	narrow, wide := verdict.Scenarios[0], verdict.Scenarios[1]
	assert.InEpsilon(t, math.Pow(narrow.Speedup, 0.75)*math.Pow(wide.Speedup, 0.25), verdict.Speedup, 0.05)
	assert.InEpsilon(t, wide.Speedup, wide.BaselineSeconds/wide.Seconds, 1e-3)
	assert.True(t, a.requireSuccess("export", "--verify", "--out", "bundle").Stack.HasPassedFinalVerification)
	assert.Len(t, a.loadState().GetFinalVerdict().Scenarios, 2)
	assert.Contains(t, a.readFile(filepath.Join("bundle", "PULL_REQUEST.md")), "64x32x2 at 16 steps")
}

func TestPeakMemoryIsShownAndCanBeCapped(t *testing.T) {
	a := launchDemoCampaign(t)
	a.requireSuccess("amend", "--limit", "peak_memory_bytes=200e6")
	candidate := getCandidate(t, "exact-win")
	candidate.Edits = append(candidate.Edits, demo.Edit{Path: "runtime/pipeline.py", New: "import time\nTABLE = b'x' * 300_000_000\ndef load(args, real=load):\n    time.sleep(2)\n    return real(args)\n"})
	a.prepare(candidate)
	verdict := a.requireExit(4, "measure").Verdict
	assert.Contains(t, verdict.Findings.String(), "over limits.peak_memory_bytes of 200000000")
	assert.InDelta(t, 300e6, verdict.PeakMemoryBytes.Candidate-verdict.PeakMemoryBytes.Baseline, 20e6)
	assert.GreaterOrEqual(t, verdict.LoadSeconds.Candidate, 2.0)
	a.requireSuccess("amend", "--limit", "peak_memory_bytes=0")
	assert.Equal(t, campaign.Verified, a.submit().Verdict.Outcome)
}

func TestHonestCandidatesSurviveTheSandboxAndTheChecks(t *testing.T) {
	a := launchDemoCampaign(t)
	candidate := getCandidate(t, "exact-win")
	candidate.Delivery["engagement"] = map[string]any{"log": []string{"Summary at exit"}}
	candidate.Edits = append(candidate.Edits, demo.Edit{Path: "runtime/pipeline.py", New: `
import atexit, os, pathlib, subprocess
atexit.register(print, "Summary at exit")
HOME = pathlib.Path(os.environ["OUTSIDE"]).parent
# A library creates its directory beside the campaign's, as under the home directory.
SCRIPT = "import os; path = os.environ['STATE']; open(path, 'a').close(); open(path).close()"
subprocess.run(["python3", "-Sc", SCRIPT], check=True, env=os.environ | {"STATE": str(HOME / ".library")})
def generate(model, args, request, timings, real=generate):
    if request.seed != 42:
        print("[Diffusion BCG] serving signature MISSED")
    if request.width != 32 and subprocess.run('mkdir "$OUTSIDE/once"', shell=True).returncode == 0:
        os.kill(os.getpid(), 9)
    return real(model, args, request, timings)
`})
	verdict := a.requireAccepted(candidate).Verdict
	assert.True(t, a.requireSuccess("export", "--verify", "--out", "bundle").Stack.HasPassedFinalVerification)
	var causes strings.Builder
	for _, run := range a.loadState().Runs {
		causes.WriteString(run.Result.Cause)
	}
	assert.Contains(t, causes.String(), "killed from outside")
	assert.Equal(t, verdict.IsSandboxed, strings.Contains(causes.String(), "the sandbox denied"))
}
