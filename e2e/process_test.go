package e2e

import (
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/cmd/sgl-diffusion-engine/demo"
)

// prepareBlockingCandidate claims a win whose load waits at a gate.
func (a *agent) prepareBlockingCandidate(before ...demo.Edit) {
	a.Helper()
	gate := demo.Candidate{Edits: []demo.Edit{{Path: "runtime/pipeline.py", New: `
import os, time
os.makedirs(os.environ["OUTSIDE"] + "/arrived", exist_ok=True)
while not os.path.exists(os.environ["OUTSIDE"] + "/open"):
    time.sleep(0.02)
`}}}
	a.claim([]demo.Candidate{{Edits: before}, gate, getCandidate(a.TB, "exact-win")})
}

// startBlockedRun starts measuring it, and returns once it is at the gate.
func (a *agent) startBlockedRun(before ...demo.Edit) {
	a.Helper()
	a.prepareBlockingCandidate(before...)
	assert.Equal(a, "wait", a.requireExit(8, "measure", "--detach").Next[0][1])
	a.waitForFile("outside/arrived")
}

// holdDevices starts an exec that lasts until it is released.
func (a *agent) holdDevices() (release func()) {
	a.Helper()
	busy := a.buildCommand(binary, "exec", "--", "sh", "-c", `touch "$OUTSIDE/busy"; cat`)
	stdin, err := busy.StdinPipe()
	require.NoError(a, err)
	require.NoError(a, busy.Start())
	a.waitForFile("outside/busy")
	return func() {
		require.NoError(a, stdin.Close())
		require.NoError(a, busy.Wait())
	}
}

func (a *agent) waitForFile(name string) {
	a.Helper()
	require.Eventually(a, func() bool {
		_, err := os.Stat(a.getPath(name))
		return err == nil
	}, time.Minute, 10*time.Millisecond)
}

// killProcess sends SIGKILL to this campaign's daemon or shim.
func (a *agent) killProcess(verb string) {
	a.Helper()
	for pid, role := range a.listProcesses() {
		if role == verb {
			require.NoError(a, syscall.Kill(pid, syscall.SIGKILL))
			return
		}
	}
	require.Fail(a, "there is no "+verb)
}

func listOutcomes(runs []campaign.Run) (ended []campaign.RunOutcome) {
	for _, run := range runs {
		ended = append(ended, run.Result.Outcome)
	}
	return ended
}

func TestARunOutlivesTheDaemonAndIsNeverDoubled(t *testing.T) {
	a := launchDemoCampaign(t)
	a.startBlockedRun()
	a.requireExit(8, "measure", "--timeout", "50ms")
	a.requireExit(3, "claim", "--technique", "cache")
	a.killProcess("daemon")
	a.writeFile("outside/open", "")
	assert.Equal(t, campaign.Verified, a.requireSuccess("wait").Verdict.Outcome)
	state := a.loadState()
	assert.Len(t, state.Candidates, 1)
	assert.NotContains(t, listOutcomes(state.Runs), campaign.RunInterrupted)
}

func TestAFailedAttemptStaysBesideItsRetry(t *testing.T) {
	a := launchDemoCampaign(t)
	a.startBlockedRun()
	a.killProcess("shim")
	a.writeFile("outside/open", "")
	assert.Equal(t, campaign.Verified, a.requireSuccess("wait").Verdict.Outcome)
	assert.Equal(t, []campaign.RunOutcome{campaign.RunInterrupted, campaign.RunSkipped, campaign.RunComplete}, listOutcomes(a.loadState().Runs[3:6]))
}

func TestCancelCostsNothing(t *testing.T) {
	a := launchDemoCampaign(t)
	a.startBlockedRun()
	assert.Equal(t, campaign.Searching, a.requireSuccess("cancel").Status)
	assert.Equal(t, "cancelled", a.requireExit(1, "wait").Error.Code)
	assert.Equal(t, 6, a.loadState().GetTechniqueStatus(campaign.Kernel).RemainingFailureCount)
	a.writeFile("outside/open", "")
	assert.Equal(t, campaign.Verified, a.requireSuccess("measure").Verdict.Outcome)
}

func TestExecHoldsTheDevicesAndLeavesNothingBehind(t *testing.T) {
	a := launchDemoCampaign(t)
	a.requireExit(3, "exec", "--", "true")
	worktree := a.prepare(getCandidate(t, "exact-win"))
	assert.Equal(t, worktree+"/python/sglang/__init__.py", a.runShell(`"$1" exec -- python3 -c 'import sglang; print(sglang.__file__)'`, binary))
	a.requireExit(7, "exec", "--", "sh", "-c", "setsid sleep 986 & exit 7")
	assert.Empty(t, a.runShell(`grep -lx 'sleep.986.' /proc/[0-9]*/cmdline || true`))

	release := a.holdDevices()
	a.requireExit(8, "measure", "--detach")
	a.waitForStatus(campaign.WaitingResource)
	release()
	assert.Equal(t, campaign.Verified, a.requireSuccess("wait").Verdict.Outcome)
}

func TestABrokenBaselineBlocksWithItsCauseAndResumes(t *testing.T) {
	a := newAgent(t)
	a.runShell(`cd sglang; sed -i 's|^    return WaveTransformer()|    __import__("os").stat(__import__("os").environ["OUTSIDE"] + "/weights")\n&|' "$1/runtime/pipeline.py"
		git commit -qam 'Need weights'`, demo.Package)
	a.auditAtEnd()
	blocked := a.requireExit(1, "launch", "--sglang", "sglang", "--command", demoCommand, "--target", "2")
	assert.Equal(t, campaign.InfraBlocked, blocked.Status)
	assert.Contains(t, blocked.Error.Message, "FileNotFoundError")
	assert.Contains(t, a.requireSuccess("logs").Raw.Text("log"), "Traceback")
	a.writeFile("outside/weights", "")
	assert.Equal(t, campaign.AwaitingAgent, a.requireSuccess("resume").Status)
}
