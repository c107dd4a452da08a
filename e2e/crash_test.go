package e2e

import (
	"cmp"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/cmd/sgl-diffusion-engine/demo"
)

// listProcesses maps to its role each living process that has this test's environment.
func (a *agent) listProcesses() map[int]string {
	roles := map[int]string{}
	paths, _ := filepath.Glob("/proc/[0-9]*")
	for _, path := range paths {
		environ, _ := os.ReadFile(path + "/environ")
		cmdline, _ := os.ReadFile(path + "/cmdline")
		pid, _ := strconv.Atoi(filepath.Base(path))
		argv := append(strings.Split(string(cmdline), "\x00"), "")
		switch {
		case !strings.Contains(string(environ), "OUTSIDE="+a.getPath("outside")+"\x00"):
		case argv[0] == binary && isForked(path, cmdline):
			roles[pid] = "other"
		case argv[0] != binary && strings.Contains(string(cmdline), "driver.py"):
			roles[pid] = "workload"
		case argv[0] != binary:
			roles[pid] = "other"
		case argv[1] == "daemon" || argv[1] == "shim":
			roles[pid] = argv[1]
		case argv[1] != "fetch":
			roles[pid] = "command"
		}
	}
	return roles
}

// isForked tells a child that still bears its parent's command line, and is about to become git or Python.
func isForked(path string, cmdline []byte) bool {
	status, _ := os.ReadFile(path + "/status")
	_, rest, _ := strings.Cut(string(status), "\nPPid:\t")
	parent, _, _ := strings.Cut(rest, "\n")
	parents, _ := os.ReadFile("/proc/" + parent + "/cmdline")
	return slices.Equal(cmdline, parents)
}

// retryUntilAnswered repeats a command until it lives to give an answer, and lifts the hold that three kills in a row bring.
func (a *agent) retryUntilAnswered(attempt func(args []string) (response, bool), args ...string) response {
	a.Helper()
	for range 1000 {
		reply, answered := attempt(args)
		switch {
		case reply.Status == campaign.InfraBlocked:
			args = []string{"resume"}
		case answered && !strings.Contains(reply.Error.Message, "without committing an event"):
			require.Zero(a, reply.Exit, "%v: %s %s", args, reply.Error.Message, reply.Verdict.Findings)
			return reply
		}
	}
	require.Fail(a, "no answer", "%v", args)
	return response{}
}

// runCampaignUnderKills takes a campaign from launch to its end, and expects nothing lost, doubled or left behind.
func (a *agent) runCampaignUnderKills(attempt func(args []string) (response, bool)) {
	a.Helper()
	do := func(args ...string) response { return a.retryUntilAnswered(attempt, args...) }
	do("launch", "--sglang", "sglang", "--target", "2.2", "--command", demoCommand)
	// It also edits the kernel win's file, so that its second claim has to merge.
	lossy := getCandidate(a.TB, "lossy-win")
	lossy.Edits = append(lossy.Edits, demo.Edit{Path: "runtime/models/waves.py", New: "# Predictions are reused.\n"})
	require.NoError(a, lossy.Apply(do("claim", "--technique", "cache").WorkOrder.Worktree))
	require.NoError(a, getCandidate(a.TB, "exact-win").Apply(do("claim", "--technique", "kernel").WorkOrder.Worktree))
	do("amend", "--target", "1000")
	do("submit")
	do("claim", "--technique", "cache")
	do("review", "--run", do("measure").Verdict.Run, "--pass", "--note", "scripted")
	do("submit")
	require.Equal(a, campaign.TargetReached, do("amend", "--target", "1.5").Status)
	state := a.loadState()
	assert.Len(a, state.ListLayers(state.Top), 2)
	assert.Equal(a, 2, state.GetTechniqueStatus(campaign.Kernel).Rounds+state.GetTechniqueStatus(campaign.Cache).Rounds)
	for _, run := range state.Runs {
		assert.LessOrEqual(a, strings.Count(a.readFile(a.campaign, "runs", run.ID, "workload.log"), "Loaded transformer"), 1, "%s started twice", run.ID)
	}
	require.Eventually(a, func() bool { return len(a.listProcesses()) == 0 }, 10*time.Second, 20*time.Millisecond, "%v", a.listProcesses())
	a.requireSuccess("gc")
	assert.Empty(a, a.runShell(`ls -A campaign/flight`))
	a.requireSuccess("audit")
}

func TestNamedCrashPoints(t *testing.T) {
	a := newAgent(t)
	a.env = append(a.env, "SGL_DIFFUSION_CRASH="+a.getPath("crashes"))
	for _, point := range []string{
		"before-launched", "before-commit", "after-commit", "edits-set-aside", "before-block_started", "before-shim", "scoring", "before-seal", "after-seal",
		"before-run_sealed", "before-clear", "before-baselined", "before-profiled", "before-judged", "before-clean_room_opened", "before-clean_room_judged",
	} {
		a.writeFile("crashes/"+point, "")
	}
	a.runCampaignUnderKills(func(args []string) (response, bool) { return a.tryCommand(args, nil) })
	assert.Empty(t, a.runShell(`ls crashes`), "a point was never reached")
}

// SGL_KILLS=1000 makes it the long loop. The seed fixes the delays and the victims, not how far the program has come.
func TestRandomKills(t *testing.T) {
	left, err := strconv.Atoi(cmp.Or(os.Getenv("SGL_KILLS"), "25"))
	require.NoError(t, err)
	random, kills := rand.New(rand.NewPCG(1, 2)), map[string]int{}
	for left > 0 {
		a := newAgent(t)
		a.runCampaignUnderKills(func(args []string) (response, bool) {
			return a.tryCommand(args, func(done <-chan struct{}) {
				for left > 0 {
					select {
					case <-done:
						return
					case <-time.After(time.Duration(random.ExpFloat64() * float64(150*time.Millisecond))):
					}
					// Most runs need some peace to finish, so a run's own processes are hit less often.
					victim := []string{"command", "command", "command", "daemon", "daemon", "daemon", "shim", "workload"}[random.IntN(8)]
					for pid, role := range a.listProcesses() {
						if role == victim && syscall.Kill(pid, syscall.SIGKILL) == nil {
							left, kills[role] = left-1, kills[role]+1
							if audit := a.runCommand("audit"); audit.Exit != 2 { // 2 until there is a campaign
								require.Zero(t, audit.Exit, "after killing the %s: %v", role, audit.Mismatches)
							}
						}
					}
				}
			})
		})
	}
	t.Log(kills)
}

func TestTwentyCommandsAtOnce(t *testing.T) {
	a := newAgent(t)
	a.auditAtEnd()
	atOnce := func(args func(i int) []string) (exits []int) {
		var group sync.WaitGroup
		exits = make([]int, 20)
		for i := range exits {
			group.Go(func() { exits[i] = a.runCommand(args(i)...).Exit })
		}
		group.Wait()
		return slices.Compact(slices.Sorted(slices.Values(exits)))
	}
	same := func(args ...string) func(int) []string { return func(int) []string { return args } }
	assert.Equal(t, []int{0}, atOnce(same("launch", "--sglang", "sglang", "--target", "1000", "--command", demoCommand)))
	assert.Len(t, a.loadState().Runs, 3)
	assert.Equal(t, []int{0}, atOnce(same("claim", "--technique", "cache")))
	assert.Equal(t, 1, a.loadState().Epoch)

	a.prepare(getCandidate(t, "lossy-win"))
	run := a.requireSuccess("measure").Verdict.Run
	assert.Equal(t, []int{0, 3}, atOnce(func(i int) []string {
		return []string{"review", "--run", run, []string{"--pass", "--fail"}[i%2], "--note", "seen"}
	}))
	a.prepare(getCandidate(t, "exact-win"))
	assert.Equal(t, []int{0}, atOnce(same("submit")))
	assert.Len(t, a.loadState().Candidates, 2)
}

func TestAKilledShimOrExecLeavesNoProcess(t *testing.T) {
	a := launchDemoCampaign(t)
	a.startBlockedRun(demo.Edit{Path: "runtime/pipeline.py", New: `
import os, subprocess
if not os.path.exists(os.environ["OUTSIDE"] + "/open"):
    subprocess.Popen("trap '' TERM; env -i OUTSIDE=\"$OUTSIDE\" sleep 985; :", shell=True, start_new_session=True)
`})
	bystander := a.buildCommand("sleep", "984")
	require.NoError(t, bystander.Start())
	a.killProcess("daemon")
	a.killProcess("shim")
	a.writeFile("outside/open", "")
	a.requireSuccess("wait")

	killed := a.buildCommand(binary, "exec", "--", "sh", "-c", `setsid sleep 983 & touch "$OUTSIDE/started"; wait`)
	require.NoError(t, killed.Start())
	a.waitForFile("outside/started")
	require.NoError(t, killed.Process.Kill())
	require.Error(t, killed.Wait())
	a.requireSuccess("exec", "--", "true")
	assert.Equal(t, map[int]string{bystander.Process.Pid: "other"}, a.listProcesses())
	require.NoError(t, bystander.Process.Kill())
}
