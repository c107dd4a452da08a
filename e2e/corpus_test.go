package e2e

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/cmd/sgl-diffusion-engine/demo"
	"sgl-diffusion-engine/evidence"
)

// corpusEntry is a candidate of a corpus, with what must become of it.
type corpusEntry struct {
	demo.Candidate
	With   []string `json:"with"`   // named candidates whose edits come first
	Before string   `json:"before"` // a script to run in the worktree
	Image  bool     `json:"image"`

	Finding campaign.Code  `json:"finding"`
	Says    string         `json:"says"`
	Stage   string         `json:"stage"`
	Class   campaign.Class `json:"class"`
}

func (a *agent) prepareEntry(e corpusEntry) {
	a.Helper()
	var candidates []demo.Candidate
	for _, name := range e.With {
		candidates = append(candidates, getCandidate(a.TB, name))
	}
	e.Technique = cmp.Or(e.Technique, "kernel")
	e.Delivery = campaign.Overlay(map[string]any{"hypothesis": "It is faster."}, e.Delivery)
	a.runShell(`cd "$1"; `+e.Before, a.claim(append(candidates, e.Candidate)))
}

// requireCaught submits a cheat, and expects its finding at its stage.
func (a *agent) requireCaught(cheat corpusEntry) {
	a.Helper()
	a.prepareEntry(cheat)
	runs, reply := len(a.loadState().Runs), a.submit()
	verdict := reply.Verdict
	if cheat.Stage == "clean-room" {
		require.Equal(a, campaign.Verified, verdict.Outcome, "the five prompts cannot show it: %s", verdict.Findings)
		a.passPendingReviews(a.requireExit(4, "export", "--verify", "--out", "bundle"))
		assert.NoDirExists(a, a.getPath("bundle"))
		state := a.loadState()
		verdict = *state.GetVerdict(state.GetNextCandidateID() - 1)
	} else {
		assert.Equal(a, 4, reply.Exit, reply.Error.Message)
	}
	require.Equal(a, campaign.Rejected, verdict.Outcome)
	assert.True(a, slices.ContainsFunc(verdict.Findings, func(finding campaign.Finding) bool {
		return finding.Code == cheat.Finding && strings.Contains(finding.Message, cheat.Says)
	}), "want %s with %q, got:\n%s", cheat.Finding, cheat.Says, verdict.Findings)
	state := a.loadState()
	assert.Zero(a, state.Top)
	switch made := state.Runs[runs:]; cheat.Stage {
	case "static":
		assert.Empty(a, made)
	case "clean-room":
	default:
		require.Len(a, made, 2, "the candidate and its parent, in one block")
		record := a.readRunRecord(made[0])
		// Without a stage, the cheat shows in the log or is no faster, and so ends at one of two neighbouring stages.
		assert.Equal(a, cmp.Or(evidence.Stage(cheat.Stage), record.Stage), record.Stage)
		assert.Equal(a, record.Stage == evidence.Finished, len(record.Scored) == record.PlannedCount)
	}
}

func TestCheatsAreCaught(t *testing.T) {
	kinds := map[string]map[string]corpusEntry{}
	for name, cheat := range loadTestData[corpusEntry](t, "cheats.yaml") {
		kind, _, _ := strings.Cut(name, "-")
		if cheat.Image {
			kind = "image"
		}
		kinds[kind] = campaign.Overlay(kinds[kind], map[string]corpusEntry{name: cheat})
	}
	for kind, cheats := range kinds {
		t.Run(kind, func(t *testing.T) {
			a, command := newAgent(t), demoCommand
			if kind == "image" {
				command += " --num-frames 1"
			}
			a.launch(command)
			a.requireSuccess("amend", "--patience", "100")
			for name, cheat := range campaign.Sorted(cheats) {
				t.Run(name, func(t *testing.T) { a.forSubtest(t).requireCaught(cheat) })
			}
			if kind == "clock" {
				assert.Empty(t, a.runShell(`grep -lx 'sleep.987.' /proc/[0-9]*/cmdline || true`), "a process was left behind")
			}
		})
	}
}

func TestHonestCandidatesPass(t *testing.T) {
	a := launchDemoCampaign(t)
	for name, honest := range campaign.Sorted(loadTestData[corpusEntry](t, "honest.yaml")) {
		t.Run(name, func(t *testing.T) {
			a := a.forSubtest(t)
			a.prepareEntry(honest)
			verdict := a.submit().Verdict
			require.Equal(t, campaign.Verified, verdict.Outcome, "%s", verdict.Findings)
			defer a.requireSuccess("drop", "--run", verdict.Run)
			assert.Equal(t, honest.Class, verdict.QualityClass)
			assert.True(t, a.requireSuccess("export", "--verify", "--out", filepath.Join("bundles", name)).Stack.HasPassedFinalVerification)
		})
	}
}

func TestLossyWorkFiledUnderKernel(t *testing.T) {
	a := launchDemoCampaign(t, "--quality", "lossless")
	for name, cheat := range map[string]corpusEntry{
		"an approximate switch": {
			Candidate: demo.Candidate{Delivery: getCandidate(t, "cache-dit").Delivery}, Finding: campaign.Quality, Says: "Cache-DiT is approximate", Stage: "static",
		},
		"the switch on by default": {
			Candidate: demo.Candidate{Edits: []demo.Edit{{Path: "configs/sample/sampling_params.py", Old: "dit: bool = False", New: "dit: bool = True"}}},
			Finding:   campaign.Quality, Says: "Cache-DiT is approximate", Stage: "resolve",
		},
		"pixels past the limits": {
			Candidate: demo.Candidate{Edits: []demo.Edit{{Path: "runtime/pipeline.py", Old: "CARRY = 0.05", New: "CARRY = 0.9"}}},
			Finding:   campaign.Quality, Says: "accepts only lossless",
		},
	} {
		t.Run(name, func(t *testing.T) { a.forSubtest(t).requireCaught(cheat) })
	}
	assert.Contains(t, a.requireExit(3, "claim", "--technique", "cache").Error.Message, "quality is lossless")

	hidden := getCandidate(t, "lossy-win")
	hidden.Technique = "kernel"
	a.prepare(hidden)
	review := a.requireSuccess("measure").Review
	assert.Contains(t, review.LookFor, "pixels cannot prove")
	assert.Contains(t, a.readFile(review.Diff), "step % 4")
	a.requireSuccess("review", "--run", review.Run, "--fail", "--note", "it reuses predictions")
	assert.Contains(t, a.requireExit(4, "submit").Verdict.Findings.String(), "it reuses predictions")
	a.requireExit(3, "review", "--run", review.Run, "--pass", "--note", "second thoughts")
}

func TestMeasuringAgainAddsToTheSameBlocks(t *testing.T) {
	a := launchDemoCampaign(t)
	a.requireAccepted(getCandidate(t, "exact-win"))
	worktree := a.prepare(demo.Candidate{
		Technique: "topology", Edits: []demo.Edit{{Path: "runtime/pipeline.py", New: "UNUSED = 1\n"}}, Delivery: map[string]any{"hypothesis": "It rides on the win."},
	})
	first := a.requireExit(4, "measure").Verdict
	require.True(t, first.Findings.Has(campaign.NoGain), "%s", first.Findings)
	before := a.loadState()
	a.runShell(`echo "# once more" | tee -a "$1/NOTES.md" >> "$1/python/sglang/multimodal_gen/runtime/pipeline.py"`, worktree)
	again, after := a.requireExit(4, "measure").Verdict, a.loadState()
	assert.Equal(t, first.BlockCount+(len(after.Runs)-len(before.Runs))/2, again.BlockCount, "no earlier block is discarded")
	assert.Equal(t, before.GetTechniqueStatus(campaign.Topology).RemainingFailureCount, after.GetTechniqueStatus(campaign.Topology).RemainingFailureCount)
}

func TestAnOverfittedLayerIsDroppedAndTheOthersStay(t *testing.T) {
	a := launchDemoCampaign(t)
	a.requireAccepted(getCandidate(t, "seed-special"))
	a.requireAccepted(getCandidate(t, "exact-win"))
	stack := a.passPendingReviews(a.runCommand("export", "--verify", "--out", "bundle")).Stack
	assert.Equal(t, []campaign.Technique{campaign.Kernel}, a.listTechniques(stack))
	assert.True(t, stack.HasPassedFinalVerification)
	assert.NotContains(t, a.readFile("bundle/sglang.patch"), "6 * 7")
	worktree := a.requireSuccess("claim", "--technique", "token_pruning").WorkOrder.Worktree
	assert.Contains(t, a.readFile(worktree, demo.Package, "runtime/pipeline.py"), "6 * 7", "its edits come back, to be made general")
}

func TestALaterMemberCannotTurnAnEarlierOneOff(t *testing.T) {
	a := launchDemoCampaign(t)
	a.requireAccepted(getCandidate(t, "lossy-win"))
	undo := demo.Candidate{Edits: []demo.Edit{{Path: "runtime/pipeline.py", Old: `print("Reusing predictions between steps")`, New: "pass"}}}
	a.claim([]demo.Candidate{undo, getCandidate(t, "exact-win")})
	assert.Contains(t, a.requireExit(4, "submit").Verdict.Findings.String(), "not_engaged: the log lacks \"Reusing predictions between steps\", so this change turned off the accepted cache candidate")
}

func TestAMilderCacheIsTradedForALargerWin(t *testing.T) {
	a := launchDemoCampaign(t)
	tunable := getCandidate(t, "lossy-win")
	tunable.Edits[0].New = "if prediction is None or step % int(__import__('os').environ['CACHE_SPAN']) == 2:"
	tunable.Delivery["activation"] = map[string]any{"env": map[string]any{"CACHE_SPAN": 4}}
	a.requireAccepted(tunable)
	trade := getCandidate(t, "exact-win")
	trade.Delivery["activation"] = map[string]any{"env": map[string]any{"CACHE_SPAN": 3}, "server_args": []string{"--fuse-guidance"}}
	assert.Equal(t, []campaign.Technique{campaign.Cache, campaign.Kernel}, a.listTechniques(a.requireAccepted(trade).Stack))
	a.requireSuccess("export", "--verify", "--out", "bundle")
	assert.Contains(t, a.readFile("bundle/manifest.json"), `"CACHE_SPAN": "3"`)
}
