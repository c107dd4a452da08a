package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/cmd/sgl-diffusion-engine/demo"
	"sgl-diffusion-engine/controller/workspace"
)

// Each benchmark runs once, through the commands, and prints its rows of docs/performance.md.
func printRow(format string, args ...any) { fmt.Printf("ROW "+format+"\n", args...) }

// commandCost is a command's median time in seconds. Asking for its peak memory runs it once more.
type commandCost struct {
	seconds float64
	memory  func() string
}

func (a *agent) timeCommand(repeats int, argv ...string) commandCost {
	a.Helper()
	var times []float64
	for range repeats {
		command, start := a.buildCommand(argv[0], argv[1:]...), time.Now()
		output, err := command.CombinedOutput()
		times = append(times, time.Since(start).Seconds())
		require.Contains(a, []int{0, 4}, command.ProcessState.ExitCode(), "%v: %v %.500s", argv, err, output)
	}
	slices.Sort(times)
	return commandCost{times[repeats/2], func() string {
		// A child starts with its parent's peak, so a small parent has to ask.
		return a.runShell(`python3 -Sc 'import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10, "MB")' "$@"`, argv...)
	}}
}

func (c commandCost) formatAgainst(peer commandCost) string {
	return fmt.Sprintf("%.3f s against %.3f s: %.1fx", c.seconds, peer.seconds, peer.seconds/c.seconds)
}

func getTestbedPython() string { return filepath.Join(os.Getenv("SGL_TESTBED"), "venv/bin/python") }

func BenchmarkWorkAndProgress(b *testing.B) {
	newTestbedAgent(b)
	a := launchDemoCampaign(b)
	a.requireSuccess("amend", "--patience", "100000")
	a.requireAccepted(getCandidate(b, "exact-win"))
	a.prepare(demo.Candidate{Technique: "kernel", Edits: []demo.Edit{{Path: "runtime/pipeline.py", New: "UNUSED = 1\n"}}, Delivery: map[string]any{"hypothesis": "It may be faster."}})
	a.requireExit(4, "measure")
	state := a.loadState()
	loser, run := state.Candidates[1], state.Runs[3]
	loser.Verdict.Gain, loser.Verdict.StageSeconds, loser.Verdict.Quality = 1, state.Baseline.StageSeconds, &state.Baseline.Control
	for _, runs := range []int{10, 1000} {
		// The copies' evidence is not on disk, so the ledger grows in a copy of the campaign that is not audited.
		long := &agent{TB: b, dir: a.dir, campaign: a.getPath(fmt.Sprint("long-", runs)), env: a.env}
		a.runShell(`cp -r campaign "$1"`, long.campaign)
		var events []campaign.Event
		for added := range runs - len(state.Runs) {
			candidate := loser
			candidate.ID, candidate.Build.Key, candidate.Verdict = state.GetNextCandidateID()+campaign.CandidateID(added), campaign.DigestValues(added), nil
			events = append(events, campaign.Proposed{Candidate: candidate}, campaign.BlockStarted{Plans: []campaign.RunPlan{{Purpose: campaign.CandidateRun, Candidate: candidate.ID}}},
				campaign.RunSealed{Run: fmt.Sprintf("r%04d", len(state.Runs)+added+1), Result: *run.Result}, campaign.Judged{Candidate: candidate.ID, Verdict: *loser.Verdict})
		}
		_, err := workspace.Workspace{Dir: long.campaign}.CommitEvents(state.Seq, events...)
		require.NoError(b, err)
		long.requireSuccess("amend", "--patience", "100001") // the cache is valid only for the program that wrote it
		peer := a.timeCommand(21, getTestbedPython(), "-c", "import pydantic, yaml, sqlite3")
		for _, verb := range []string{"work", "progress"} {
			printRow("%s at %d runs: %s", verb, runs, long.timeCommand(21, binary, verb, "--json").formatAgainst(peer))
		}
	}
}

func BenchmarkCompare(b *testing.B) {
	a := newTestbedAgent(b)
	for _, size := range []string{"832x480", "1280x720"} {
		a.runShell(`ln -sf "$(python -c 'import imageio_ffmpeg; print(imageio_ffmpeg.get_ffmpeg_exe())')" ffmpeg
			./ffmpeg -y -v error -f lavfi -i "mandelbrot=size=$1:rate=16:maxiter=200" -frames:v 81 -pix_fmt yuv420p a.mp4
			./ffmpeg -y -v error -i a.mp4 -crf 32 b.mp4`, size)
		ours := a.timeCommand(5, binary, "compare", "--baseline", "a.mp4", "--candidate", "b.mp4", "--ffmpeg", a.getPath("ffmpeg"))
		printRow("compare at %s, in %s: %s", size, ours.memory(), ours.formatAgainst(a.timeCommand(1, getTestbedPython(), getTestbedScript(b, "peer_metrics.py"), "a.mp4", "b.mp4")))
		printRow("  decoding alone: %.3f s", a.timeCommand(5, "sh", "-c", `for name in a b; do ./ffmpeg -v error -i $name.mp4 -f rawvideo -pix_fmt rgb24 - > /dev/null & done; wait`).seconds)
	}
}

func BenchmarkOnSGLang(b *testing.B) {
	a := newTestbedAgent(b)
	a.launch(strings.Replace(smallVideoCommand, "steps 12", "steps 20", 1))
	a.requireSuccess("claim", "--technique", "kernel")
	repository := filepath.Join(a.campaign, "source.git")
	peer := a.timeCommand(1, "git", "-C", repository, "worktree", "add", "--quiet", "--detach", a.getPath("peer"), "locked")
	printRow("claim after the first: %s", a.timeCommand(1, binary, "claim", "--technique", "cache").formatAgainst(peer))
	printRow("knowledge: %.2f s", a.timeCommand(3, binary, "knowledge", "--query", "fused rmsnorm rope kernel").seconds)

	const model = "runtime/models/dits/wanvideo.py"
	for _, loser := range []struct{ kind, code string }{
		{"static", "def broken(:\n"},
		{"broken", "WanTransformerBlock.forward = lambda *inputs, **named: 1 / 0\n"},
		{"slower", "WanTransformerBlock.forward = lambda *inputs, once=WanTransformerBlock.forward, **named: [once(*inputs, **named) for _ in range(2)][0]\n"},
	} {
		a.prepare(demo.Candidate{Technique: "kernel", Edits: []demo.Edit{{Path: model, New: loser.code}}, Delivery: map[string]any{"hypothesis": loser.kind}})
		secondsBefore, before := a.loadState().GetDeviceUsage()
		start := time.Now()
		a.tryCommand([]string{"measure"}, a.watchDaemon(loser.kind == "slower"))
		seconds, after := a.loadState().GetDeviceUsage()
		printRow("%s: %.2f generations, and %.2f s around the run", loser.kind, after-before, time.Since(start).Seconds()-(seconds-secondsBefore))
	}
	a.benchmarkTraces()
}

// watchDaemon measures the daemon for ten seconds of a run.
func (a *agent) watchDaemon(expected bool) func(<-chan struct{}) {
	return func(<-chan struct{}) {
		if !expected {
			return
		}
		time.Sleep(3 * time.Second)
		use := func() (seconds, megabytes float64) {
			fields := strings.Fields(a.runShell(`daemon=$(pgrep -f "daemon --campaig[n] $1"); cat /proc/$daemon/task/*/schedstat | awk '{sum += $1} END {print sum}'
				awk '/VmHWM/ {print $2}' /proc/$daemon/status`, a.campaign))
			seconds, _ = strconv.ParseFloat(fields[0], 64)
			megabytes, _ = strconv.ParseFloat(fields[1], 64)
			return seconds / 1e9, megabytes / 1024
		}
		before, _ := use()
		time.Sleep(10 * time.Second)
		after, megabytes := use()
		printRow("daemon: %.2f%% of a core, %.0f MB", 10*(after-before), megabytes)
	}
}

// benchmarkTraces repeats the baseline's real trace until it holds a million events, and ten million.
func (a *agent) benchmarkTraces() {
	a.runShell(`python "$1" "$(ls -S campaign/runs/r0003/traces/* | head -1)" 1 10`, getTestbedScript(a, "grow_trace.py"))
	ours := a.timeCommand(3, binary, "profile", "--trace", "trace-1.json.gz")
	printRow("a million events, in %s: %s", ours.memory(), ours.formatAgainst(a.timeCommand(1, getTestbedPython(), "-c", "import gzip, json; json.load(gzip.open('trace-1.json.gz'))")))
	tenfold := a.timeCommand(1, binary, "profile", "--trace", "trace-10.json.gz")
	printRow("ten million events: %.1f times as long, %s", tenfold.seconds/ours.seconds, tenfold.memory())
}
