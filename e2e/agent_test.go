package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/cmd/sgl-diffusion-engine/demo"
	"sgl-diffusion-engine/controller"
	"sgl-diffusion-engine/controller/workspace"
	"sgl-diffusion-engine/progress"
)

// agent drives one campaign, from a folder that holds the checkout "sglang".
type agent struct {
	testing.TB
	dir, campaign string
	env           []string
	// program replaces the binary under test.
	program string
}

type response struct {
	Exit int             `json:"-"`
	Raw  campaign.Params `json:"-"`

	Status    campaign.Status    `json:"status"`
	Next      [][]string         `json:"next"`
	Error     campaign.Error     `json:"error"`
	Notices   []string           `json:"notices"`
	Workload  campaign.Params    `json:"workload"`
	WorkOrder progress.WorkOrder `json:"work_order"`
	Verdict   campaign.Verdict   `json:"verdict"`
	Review    controller.Review  `json:"review"`
	Stack     progress.Stack     `json:"stack"`

	Mismatches []string `json:"mismatches"`
}

const benchmarkPrompts = "A heron stands in a stream\nLanterns sway in the wind\nA red tram climbs a hill\nSnow falls on a jetty\nTwo kittens chase some wool\n"

const demoCommand = demo.Command + " --dataset vbench --dataset-path prompts.txt --num-frames 3 --num-inference-steps 16"

// newAgent writes the miniature engine into a folder whose name holds a space.
func newAgent(t testing.TB) *agent {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "my work")
	a := &agent{TB: t, dir: dir, campaign: filepath.Join(dir, "campaign"), env: []string{"OUTSIDE=" + filepath.Join(dir, "outside")}}
	require.NoError(t, demo.WriteEngine(a.getPath("sglang")))
	a.writeFile("prompts.txt", benchmarkPrompts)
	a.writeFile("outside/.keep", "")
	return a
}

// launchDemoCampaign is a campaign on the miniature that no stack can end by accident.
func launchDemoCampaign(t testing.TB, flags ...string) *agent {
	t.Helper()
	a := newAgent(t)
	a.launch(demoCommand, flags...)
	return a
}

func (a *agent) launch(command string, flags ...string) response {
	a.Helper()
	a.auditAtEnd()
	launch := a.requireSuccess(slices.Concat([]string{"launch", "--sglang", "sglang", "--command", command, "--target", "1000x"}, flags)...)
	require.Equal(a, campaign.AwaitingAgent, launch.Status)
	return launch
}

func (a *agent) auditAtEnd() {
	a.Cleanup(func() {
		a.runCommand("cancel")
		require.Empty(a, a.requireSuccess("audit").Mismatches)
	})
}

// forSubtest is the same campaign under a subtest.
func (a *agent) forSubtest(t *testing.T) *agent {
	return &agent{t, a.dir, a.campaign, a.env, a.program}
}

func (a *agent) getPath(names ...string) string {
	if filepath.IsAbs(names[0]) {
		return filepath.Join(names...)
	}
	return filepath.Join(a.dir, filepath.Join(names...))
}

func (a *agent) writeFile(name, content string) {
	a.Helper()
	require.NoError(a, os.MkdirAll(filepath.Dir(a.getPath(name)), 0o755))
	require.NoError(a, os.WriteFile(a.getPath(name), []byte(content), 0o644))
}

func (a *agent) readFile(names ...string) string {
	a.Helper()
	data, err := os.ReadFile(a.getPath(names...))
	require.NoError(a, err)
	return string(data)
}

func (a *agent) buildCommand(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Dir, command.Env = a.dir, slices.Concat(os.Environ(), a.env, []string{"SGL_DIFFUSION_CAMPAIGN=" + a.campaign, "XDG_STATE_HOME=" + a.getPath("state")})
	return command
}

func (a *agent) runShell(script string, args ...string) string {
	a.Helper()
	var stderr bytes.Buffer
	command := a.buildCommand("bash", append([]string{"-euc", script, "script"}, args...)...)
	command.Env = append(command.Env, "GIT_CONFIG_GLOBAL=/dev/null", "GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@localhost")
	command.Stderr = &stderr
	output, err := command.Output()
	require.NoError(a, err, "%s\n%s%s", script, output, &stderr)
	return strings.TrimSpace(string(output))
}

// tryCommand runs a command that may be killed before it answers, and calls meanwhile while it runs.
func (a *agent) tryCommand(args []string, meanwhile func(done <-chan struct{})) (reply response, answered bool) {
	a.Helper()
	var output bytes.Buffer
	command, done := a.buildCommand(cmp.Or(a.program, binary), slices.Insert(slices.Clone(args), 1, "--json")...), make(chan struct{})
	command.Stdout = &output
	require.NoError(a, command.Start())
	go func() {
		_ = command.Wait() // the exit code is part of the answer
		close(done)
	}()
	if meanwhile != nil {
		meanwhile(done)
	}
	<-done
	if reply.Exit = command.ProcessState.ExitCode(); reply.Exit < 0 {
		return reply, false
	}
	require.NoError(a, json.Unmarshal(output.Bytes(), &reply), "%v printed %s", args, &output)
	require.NoError(a, json.Unmarshal(output.Bytes(), &reply.Raw))
	return reply, true
}

func (a *agent) runCommand(args ...string) response {
	a.Helper()
	reply, answered := a.tryCommand(args, nil)
	require.True(a, answered, "%v was killed", args)
	return reply
}

func (a *agent) requireExit(code int, args ...string) response {
	a.Helper()
	reply := a.runCommand(args...)
	require.Equal(a, code, reply.Exit, "%v: %s %s", args, reply.Error.Message, reply.Verdict.Findings)
	return reply
}

func (a *agent) requireSuccess(args ...string) response {
	a.Helper()
	return a.requireExit(0, args...)
}

func (a *agent) loadState() campaign.State {
	a.Helper()
	state, err := workspace.Workspace{Dir: a.campaign}.LoadState()
	require.NoError(a, err)
	return state
}

// claim opens a clean worktree, applies the candidates to it, and returns its folder. The last one's delivery counts.
func (a *agent) claim(candidates []demo.Candidate, flags ...string) string {
	a.Helper()
	worktree := a.requireSuccess(append([]string{"claim", "--technique", candidates[len(candidates)-1].Technique}, flags...)...).WorkOrder.Worktree
	a.runShell(`cd "$1" && git reset -q --hard && git clean -qffdx -e scratch`, worktree)
	for _, candidate := range candidates {
		require.NoError(a, candidate.Apply(worktree))
	}
	return worktree
}

func (a *agent) prepare(candidate demo.Candidate, flags ...string) string {
	a.Helper()
	return a.claim([]demo.Candidate{candidate}, flags...)
}

// submit passes every review that is asked for, and returns the last answer.
func (a *agent) submit() response {
	a.Helper()
	reply := a.runCommand("submit")
	if reply.Verdict.Outcome == campaign.NeedsReview {
		a.passReview(reply.Review)
		reply = a.runCommand("submit")
	}
	return a.passPendingReviews(reply)
}

func (a *agent) passPendingReviews(reply response) response {
	a.Helper()
	for reply.Review.Run != "" {
		reply = a.passReview(reply.Review)
	}
	return reply
}

func (a *agent) passReview(review controller.Review) response {
	a.Helper()
	return a.runCommand("review", "--run", review.Run, "--pass", "--note", "scripted")
}

func (a *agent) requireAccepted(candidate demo.Candidate, flags ...string) response {
	a.Helper()
	a.prepare(candidate, flags...)
	reply := a.submit()
	require.Equal(a, campaign.Verified, reply.Verdict.Outcome, "%s %s", reply.Error.Message, reply.Verdict.Findings)
	return reply
}

func (a *agent) listTechniques(stack progress.Stack) (techniques []campaign.Technique) {
	for _, member := range stack.Members {
		techniques = append(techniques, member.Technique)
	}
	return techniques
}

// requireReproduction applies an export to a fresh clone, runs the command that it prints, and expects the files of a run.
func (a *agent) requireReproduction(source, bundle, run string) {
	a.Helper()
	a.runShell(`git clone -q "$1" fresh`, source)
	a.runShell(a.runShell(`"$1/apply_and_verify.sh" fresh`, bundle))
	sealed, err := filepath.Glob(filepath.Join(a.campaign, "runs", run, "outputs", "prompt-*"))
	require.NoError(a, err)
	require.Len(a, sealed, campaign.PromptCount)
	digests := `sha256sum "$@" | cut -c-64`
	require.Equal(a, a.runShell(digests, sealed...), a.runShell(`set -- fresh/outputs/*prompt-*; `+digests))
}

func loadTestData[T any](t testing.TB, name string) (entries map[string]T) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	require.NoError(t, yaml.UnmarshalStrict(data, &entries))
	return entries
}

// getCandidate returns one of the demo's candidates, or of the tests' further wins on the miniature.
func getCandidate(t testing.TB, name string) demo.Candidate {
	t.Helper()
	scripted, err := demo.LoadCandidates()
	require.NoError(t, err)
	candidate, known := campaign.Overlay(scripted, loadTestData[demo.Candidate](t, "wins.yaml"))[name]
	require.True(t, known, name)
	return candidate
}

func (a *agent) parseObject(text string) (object campaign.Params) {
	a.Helper()
	require.NoError(a, json.Unmarshal([]byte(text), &object))
	return object
}
