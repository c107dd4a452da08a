package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/cmd/sgl-diffusion-engine/demo"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/evidence/archive"
)

func (a *agent) readRunRecord(run campaign.Run) *evidence.Record {
	a.Helper()
	record, err := archive.Archive{Dir: a.campaign}.ReadRecord(run.ID, run.Result.Digest)
	require.NoError(a, err)
	return record
}

func (a *agent) waitForStatus(status campaign.Status) {
	a.Helper()
	require.Eventually(a, func() bool { return a.loadState().GetStatus() == status }, time.Minute, 20*time.Millisecond)
}

// injectIntoFirstRequest runs Python in a candidate's first scored request, which then lasts for several of NVML's readings.
func injectIntoFirstRequest(t *testing.T, python string) []demo.Candidate {
	t.Helper()
	return []demo.Candidate{{Edits: []demo.Edit{{Path: "runtime/pipeline.py", New: `
import time
def generate(model, args, request, timings, usual=generate):
    if request.request_id == "prompt-1":
        ` + python + `
        time.sleep(2.5)
    return usual(model, args, request, timings)
`}}}, getCandidate(t, "exact-win")}
}

// useStubGPUs builds stand-ins for NVML, and makes the miniature a CUDA engine that shows on the GPU that a Python f-string names.
func (a *agent) useStubGPUs(gpu string) {
	a.Helper()
	cgo, _ := exec.Command("go", "env", "CGO_ENABLED").Output()
	skipWithout(a, strings.TrimSpace(string(cgo)) == "1", "a C compiler")
	stub, err := filepath.Abs("testdata/nvml_stub.c")
	require.NoError(a, err)
	a.runShell(`mkdir stub broken; cc -std=gnu23 -shared -fPIC -o stub/libnvidia-ml.so.1 "$2"; echo 'int nvmlInit(void) { return 9; }' | cc -shared -xc -o broken/libnvidia-ml.so.1 -
		cd "sglang/$1/runtime"; sed -i s/cpu/cuda/ platforms.py
		printf 'import os\nOUTSIDE = os.environ["OUTSIDE"]\n' >> pipeline.py
		sed -i "s|^    return WaveTransformer()|    os.makedirs(f\"{OUTSIDE}/$3/{os.getpid()}\")\n&|" pipeline.py; git commit -qam 'Use a GPU'`, demo.Package, stub, gpu)
}

func TestTheGPUMonitor(t *testing.T) {
	a := newAgent(t)
	a.useStubGPUs("gpu1")
	const command = "CUDA_VISIBLE_DEVICES=1 " + demoCommand
	a.env = append(a.env, "SGL_DIFFUSION_LOCK_DIR="+a.getPath("leases"), "LD_LIBRARY_PATH="+a.getPath("broken"))
	assert.Contains(t, a.requireExit(2, "launch", "--sglang", "sglang", "--target", "2", "--command", command).Error.Message, "to monitor the GPUs: NVML")

	a.env = append(a.env, "LD_LIBRARY_PATH="+a.getPath("stub"))
	assert.Contains(t, a.launch(command).Notices, "Locked NVIDIA H100 80GB HBM3: GPU-stub-1.")
	methods := a.requireSuccess("catalog").Raw.Text("methods")
	assert.Contains(t, methods, "it needs compute capability 10.0, and the GPU has 9.0")
	assert.Contains(t, methods, "it needs 2 GPUs or more")

	t.Run("the profile states its step count", func(t *testing.T) {
		a := a.forSubtest(t)
		profile := a.requireSuccess("profile", "--against", "r0001").Raw
		state := a.loadState()
		run, err := state.FindRun(profile.Text("run"))
		require.NoError(t, err)
		assert.Equal(t, float64(a.readRunRecord(run).Scored[0].Steps), profile.Number("steps"))
		assert.Positive(t, profile.Number("steps"))
		assert.NotContains(t, profile.Text("comparison"), "scaled")
	})
	t.Run("a second device", func(t *testing.T) {
		a := a.forSubtest(t)
		a.claim(injectIntoFirstRequest(t, `os.makedirs(f"{OUTSIDE}/gpu0/{os.getpid()}")`))
		assert.Contains(t, a.requireExit(4, "measure").Verdict.Findings.String(), "workload_changed: the run also computed on GPU-stub-0")
	})
	t.Run("an idle device", func(t *testing.T) {
		a := a.forSubtest(t)
		a.runShell(`mkdir outside/idle`)
		defer a.runShell(`rmdir outside/idle`)
		a.claim(injectIntoFirstRequest(t, "time.sleep(4)")) // an idle verdict needs 3 s of readings
		assert.Contains(t, a.requireExit(4, "measure").Verdict.Findings.String(), "the GPU was idle for all of prompt 1")
	})
	t.Run("heat is the machine's fault and the power cap is nobody's", func(t *testing.T) {
		a := a.forSubtest(t)
		a.claim(injectIntoFirstRequest(t, `os.system(f"cd '{OUTSIDE}' && mkdir once && mkdir hot && sleep 1 && rmdir hot")`))
		before := len(a.loadState().Runs)
		verdict := a.requireExit(4, "measure").Verdict
		runs := a.loadState().Runs[before:]
		assert.Contains(t, runs[0].Result.Cause, "thermal slowdown")
		assert.NotContains(t, verdict.Inputs, runs[0].ID)
		assert.Equal(t, campaign.RunSkipped, runs[1].Result.Outcome, "its parent's run would have no counterpart")
		usage := a.readRunRecord(runs[2]).GPU.Devices[0]
		assert.Equal(t, []string{"power cap"}, usage.Throttles)
		assert.Equal(t, 90.0, usage.Utilisation)
	})
	t.Run("a neighbour, another campaign, and other devices", func(t *testing.T) {
		a := a.forSubtest(t)
		neighbour := a.getPath("outside", "gpu1", fmt.Sprint(os.Getpid()))
		require.NoError(t, os.Mkdir(neighbour, 0o755))
		a.prepare(getCandidate(t, "exact-win"))
		a.requireExit(8, "measure", "--detach")
		a.waitForStatus(campaign.WaitingResource)
		assert.Contains(t, a.loadState().Hold.Cause, "GPU-stub-1) is in use")
		require.NoError(t, os.Remove(neighbour))
		assert.Equal(t, campaign.Verified, a.requireSuccess("wait").Verdict.Outcome)

		second := &agent{TB: t, dir: a.dir, campaign: a.getPath("second"), env: a.env}
		release := a.holdDevices()
		second.requireExit(8, "launch", "--detach", "--sglang", "sglang", "--target", "2", "--command", "CUDA_VISIBLE_DEVICES=GPU-stub-1 "+demoCommand)
		second.waitForStatus(campaign.WaitingResource)
		a.writeFile("outside/swapped", "")
		release()
		assert.Contains(t, second.requireExit(1, "wait").Error.Message, `"GPU-stub-1" is not one of this machine's`)
		a.prepare(getCandidate(t, "lossy-win"))
		assert.Contains(t, a.requireExit(1, "measure").Error.Message, "now gives [GPU-stub-8]")
	})
}
