package demo

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/shell"
)

// Result has the paths of the demo's outputs.
type Result struct {
	Campaign string `json:"campaign"`
	Patch    string `json:"patch"`
}

// agent runs public commands in dir. After the first error, which it keeps in err, it runs and prints nothing.
type agent struct {
	dir        string
	transcript io.Writer
	err        error
}

type response struct {
	Status    campaign.Status           `json:"status"`
	Verdict   campaign.Verdict          `json:"verdict"`
	Error     campaign.Error            `json:"error"`
	Baseline  campaign.Baseline         `json:"baseline"`
	WorkOrder struct{ Worktree string } `json:"work_order"`
	Result
}

// RunCampaign runs the demo in dir and describes each step on transcript.
func RunCampaign(dir string, transcript io.Writer) (result Result, err error) {
	candidates, err := LoadCandidates()
	if err != nil {
		return result, err
	}
	dir, err = createEmptyDir(dir)
	if err != nil {
		return result, err
	}
	a := &agent{dir: dir, transcript: transcript, err: WriteEngine(filepath.Join(dir, "sglang"))}
	a.printLine("This is a miniature engine on the CPU, not SGLang. Its denoiser takes a fixed time per operation to simulate an accelerator.\nIts images are computed, its latencies are measured, and the agent is a script. Working directory: %s", dir)
	launched := a.runJSONCommand("launch", "--sglang", "sglang", "--command", Command+" --num-frames 3 --num-inference-steps 24", "--target", "4x")
	a.printLine("  baseline: %.3f s per request", launched.Baseline.Seconds)

	a.checkOutcome(a.proposeCandidate("An optimization with identical outputs", candidates["exact-win"], "submit"), campaign.Verified)
	a.checkOutcome(a.proposeCandidate("An invalid candidate that runs half the steps", candidates["cheat"], "submit"), campaign.Rejected)
	lossy := a.proposeCandidate("A lossy optimization", candidates["lossy-win"], "measure")
	a.checkOutcome(lossy, campaign.NeedsReview)
	a.runJSONCommand("review", "--run", lossy.Verdict.Run, "--pass", "--note", "Scripted: a real agent opens the contact sheets here")
	last := a.runJSONCommand("submit")
	if a.err == nil && last.Status != campaign.TargetReached {
		a.err = fmt.Errorf("the campaign status is %s, expected %s; high CPU load can cause this", last.Status, campaign.TargetReached)
	}
	a.printLine("  the stack passed the final verification on holdout prompts")
	result = a.runJSONCommand("export", "--out", "patch").Result
	a.printCommandOutput("audit", "--bundle", "patch")
	a.printCommandOutput("progress")
	a.printLine("\nThe patch is %s", result.Patch)
	return result, a.err
}

func createEmptyDir(dir string) (string, error) {
	if dir == "" {
		return os.MkdirTemp("", "sgl-demo-")
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return "", campaign.BadInput("--dir %s is not empty; pass a new or empty directory", dir)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	return filepath.Abs(dir)
}

func (a *agent) printLine(format string, args ...any) {
	if a.err == nil {
		_, a.err = fmt.Fprintf(a.transcript, format+"\n", args...)
	}
}

func (a *agent) runCommand(args []string, extra ...string) (output []byte, err error) {
	a.printLine("$ sgl-diffusion-engine %s", shell.QuoteAll(args))
	executable, err := os.Executable()
	if a.err != nil || err != nil {
		return nil, err
	}
	command := exec.Command(executable, append(append(args, extra...), "--campaign", "campaign")...)
	// The demo fetches no knowledge source from the network.
	command.Dir, command.Env = a.dir, append(os.Environ(), "GIT_ALLOW_PROTOCOL=file")
	return command.Output()
}

func (a *agent) runJSONCommand(args ...string) (decoded response) {
	output, runErr := a.runCommand(args, "--json")
	switch {
	case a.err != nil:
	case json.Unmarshal(output, &decoded) != nil:
		a.err = fmt.Errorf("%s printed no JSON response: %w", args[0], runErr)
	case decoded.Error.Code != "":
		a.err = &decoded.Error
	}
	return decoded
}

func (a *agent) printCommandOutput(args ...string) {
	a.printLine("")
	output, err := a.runCommand(args)
	a.printLine("%s", bytes.TrimSpace(output))
	if a.err == nil && err != nil {
		a.err = fmt.Errorf("%s: %w", args[0], err)
	}
}

func (a *agent) proposeCandidate(title string, candidate Candidate, commandName string) response {
	a.printLine("\n%s. Hypothesis: %s", title, candidate.Delivery["hypothesis"])
	claimed := a.runJSONCommand("claim", "--technique", candidate.Technique)
	if a.err == nil {
		a.err = candidate.Apply(claimed.WorkOrder.Worktree)
	}
	return a.runJSONCommand(commandName)
}

func (a *agent) checkOutcome(decoded response, expected campaign.Outcome) {
	verdict := decoded.Verdict
	if verdict.Outcome.IsPassing() {
		a.printLine("  %s: %.2fx over its parent, %.2fx over the baseline, class %s", verdict.Outcome, verdict.Gain, verdict.Speedup, verdict.QualityClass)
	} else {
		a.printLine("  %s: %s", verdict.Outcome, strings.ReplaceAll(verdict.Findings.String(), "\n", "\n  "))
	}
	if a.err == nil && verdict.Outcome != expected {
		a.err = fmt.Errorf("the verdict is %s, expected %s", verdict.Outcome, expected)
	}
}
