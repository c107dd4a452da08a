package e2e

import (
	"encoding/json"
	"image/png"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/cmd/sgl-diffusion-engine/demo"
	"sgl-diffusion-engine/controller/export"
	"sgl-diffusion-engine/progress"
)

func (a *agent) readManifest() (manifest export.Manifest) {
	a.Helper()
	require.NoError(a, json.Unmarshal([]byte(a.readFile("bundle", export.ManifestFile)), &manifest))
	return manifest
}

func TestDemo(t *testing.T) {
	a := &agent{TB: t, dir: t.TempDir()}
	played := a.requireSuccess("demo", "--dir", "demo")
	a.campaign = played.Raw.Text("campaign")
	assert.Equal(t, campaign.TargetReached, played.Status)
	assert.Equal(t, []campaign.Technique{campaign.Kernel, campaign.Cache}, a.listTechniques(played.Stack))
	a.requireReproduction("demo/sglang", "demo/patch", played.Stack.Members[1].Run)
	assert.Regexp(t, `PASSED the final verification: .* per request, quality class high\..* It is lossy, \w+ SGLang's own limits."`, a.readFile("demo/patch/manifest.json"))
	assert.Contains(t, a.requireExit(2, "demo", "--dir", "demo").Error.Message, "not empty")
	a.requireSuccess("audit", "--bundle", "demo/patch")
}

func TestSubmitAfterMeasureTakesNoRun(t *testing.T) {
	a := launchDemoCampaign(t)
	a.prepare(getCandidate(t, "lossy-win"))
	measured := a.requireSuccess("measure")
	require.Equal(t, campaign.NeedsReview, measured.Verdict.Outcome)
	assert.Equal(t, "review", measured.Next[0][1])
	require.NotEmpty(t, measured.Review.Sheets)
	_, err := png.Decode(strings.NewReader(a.readFile(measured.Review.Sheets[0])))
	require.NoError(t, err)
	runs := len(a.loadState().Runs)

	assert.Equal(t, campaign.Searching, a.requireSuccess("submit").Status, "the epoch stays open until the review")
	assert.Equal(t, "submit", a.passReview(measured.Review).Next[0][1])
	submitted := a.requireSuccess("submit")
	assert.Equal(t, campaign.AwaitingAgent, submitted.Status)
	assert.Equal(t, submitted.Verdict, a.requireSuccess("submit").Verdict, "a repeated submit gives its answer again")
	assert.Len(t, a.loadState().Runs, runs)

	var picture progress.Progress
	require.NoError(t, json.Unmarshal([]byte(a.readFile(a.campaign, progress.File)), &picture))
	assert.Equal(t, submitted.Verdict.Speedup, picture.StackSpeedup)
	assert.Equal(t, progress.Search{RoundsUsed: 1, RoundBudget: 37}, picture.Search)
}

func TestCandidatesOnTheBaseAreMergedThreeWay(t *testing.T) {
	a := launchDemoCampaign(t)
	a.requireAccepted(getCandidate(t, "lossy-win"))
	merged := a.requireAccepted(getCandidate(t, "encode-once"), "--on", "base")
	assert.Equal(t, []campaign.Technique{campaign.Cache, campaign.Kernel}, a.listTechniques(merged.Stack))

	rival := a.requireAccepted(getCandidate(t, "rival-cache"), "--on", "base")
	assert.Len(t, rival.Stack.Members, 2)
	require.Len(t, rival.Stack.LeftOut, 1)
	assert.Contains(t, rival.Stack.LeftOut[0].Reason, "conflicts with the stack in python/sglang/multimodal_gen/runtime/pipeline.py")
	assert.Equal(t, "verified", a.loadState().GetTechniqueStatus(campaign.TokenPruning).State)

	a.requireSuccess("export", "--out", "bundle")
	assert.Contains(t, a.readFile("bundle/sglang.patch"), "+    if scale > 0:")
	assert.Contains(t, a.readFile("bundle/sglang.patch"), "step % 4 == 3")
	assert.Contains(t, a.readManifest().Summary, "NOT CHECKED by the final verification")

	dropped := a.passPendingReviews(a.requireSuccess("drop", "--run", merged.Stack.Members[0].Run))
	assert.Equal(t, []campaign.Technique{campaign.Kernel}, a.listTechniques(dropped.Stack))
}

func TestExhaustionChecksALossyStackOfSwitches(t *testing.T) {
	a := newAgent(t)
	a.launch(demoCommand)
	won := a.requireAccepted(getCandidate(t, "cache-dit"))
	var last response
	for _, technique := range campaign.Techniques {
		last = a.requireSuccess("skip", "--technique", string(technique), "--classification", "blocked", "--reason", "out of ideas")
	}
	assert.Equal(t, campaign.SearchSpaceExhausted, last.Status)
	assert.True(t, last.Stack.HasPassedFinalVerification)
	assert.Equal(t, []string{"long prompt", "repeated request", "changed prompt ending", "non-ASCII prompt", "other seed", "other guidance", "other shape", "frozen shape after others"},
		a.loadState().GetFinalVerdict().Checks)
	a.requireExit(3, "claim", "--technique", "kernel")

	a.requireSuccess("export", "--out", "bundle")
	assert.Empty(t, a.readFile("bundle/sglang.patch"))
	assert.Equal(t, "true", a.readManifest().Activation.SamplingParams.Text("enable_cache_dit"))
	a.requireReproduction("sglang", "bundle", won.Verdict.Run)
}

func TestEveryKindOfFileSurvivesTheExport(t *testing.T) {
	a := launchDemoCampaign(t)
	worktree := a.prepare(getCandidate(t, "exact-win"))
	a.runShell(`cd "$1/python/sglang"; touch empty.py; printf '\0\1\377' > 'table é.bin'; ln -s empty.py link.py
		chmod +x __init__.py; git mv multimodal_gen/runtime/models/vae.py multimodal_gen/runtime/models/decoder.py
		sed -i 's/import vae$/import decoder as vae/' multimodal_gen/runtime/pipeline.py; echo notes > ../../scratch/notes`, worktree)
	run := a.requireSuccess("submit").Verdict.Run
	a.requireSuccess("export", "--verify", "--out", "the bundle")
	a.requireReproduction("sglang", "the bundle", run)
	a.runShell(`diff -r --no-dereference -x __pycache__ "$1/python" fresh/python; test -x fresh/python/sglang/__init__.py
		test ! -e fresh/scratch -a ! -e fresh/DELIVERY.json -a ! -e fresh/AGENT-WORK.json; 'the bundle/apply_and_verify.sh' fresh`, worktree)

	refusal := `! 'the bundle/apply_and_verify.sh' "$1" 2>&1`
	a.runShell(`git clone -q sglang later && git -C later commit -q --allow-empty -m Later; git clone -q sglang clean`)
	assert.Contains(t, a.runShell(refusal, "later"), "the patch is for commit")
	a.runShell(`echo >> 'the bundle/sglang.patch'`)
	assert.Contains(t, a.runShell(refusal, "clean"), "differs from its SHA256SUMS")
	assert.Contains(t, a.requireExit(4, "audit", "--bundle", "the bundle").Mismatches[0], "sglang.patch")

	a.writeFile("mine/manifest.json", "{}")
	a.requireExit(2, "export", "--out", "mine")
	assert.Equal(t, "{}", a.readFile("mine/manifest.json"))
}

func TestWorktreesAreKeptAndFollowTheStack(t *testing.T) {
	a := launchDemoCampaign(t)
	pipeline := filepath.Join(a.prepare(getCandidate(t, "cheat")), demo.Package, "runtime/pipeline.py")
	assert.Equal(t, campaign.AwaitingAgent, a.requireExit(4, "submit").Status)
	a.requireAccepted(getCandidate(t, "exact-win"))
	order := a.requireSuccess("claim", "--technique", "token_pruning").WorkOrder
	assert.Contains(t, a.readFile(pipeline), "// 2)")
	assert.Contains(t, a.readFile(order.DeliveryPath), "Prunes redundant work")
	assert.Contains(t, a.readFile(order.Worktree, demo.Package, "runtime/models/waves.py"), "functools.cache")
	assert.Contains(t, a.requireSuccess("work").Raw.Text("failed"), "workload_changed")

	fresh := a.requireSuccess("claim", "--technique", "kernel").WorkOrder
	assert.Contains(t, a.readFile(fresh.DeliveryPath), `"hypothesis": ""`, "a win uses its delivery up")
}

func TestAmendJudgesSealedRunsAgain(t *testing.T) {
	a := launchDemoCampaign(t)
	a.requireAccepted(getCandidate(t, "exact-win"))
	a.requireAccepted(getCandidate(t, "lossy-win"))
	runs := len(a.loadState().Runs)
	strict := a.requireSuccess("amend", "--quality", "lossless", "--reason", "the owner asked")
	assert.Equal(t, []campaign.Technique{campaign.Kernel}, a.listTechniques(strict.Stack))
	a.requireSuccess("amend", "--quality", "high")
	a.requireSuccess("claim", "--technique", "cache")
	assert.Len(t, a.requireSuccess("submit").Stack.Members, 2)
	assert.Len(t, a.loadState().Runs, runs)

	assert.Equal(t, campaign.TargetReached, a.requireSuccess("amend", "--target", "1.5×").Status)
	a.requireSuccess("export", "--out", "bundle")
	assert.Equal(t, "the owner asked", a.readManifest().Amendments[0].Reason)
	assert.Equal(t, campaign.AwaitingAgent, a.requireSuccess("amend", "--target", "500").Status)
}

func TestBudgets(t *testing.T) {
	a := launchDemoCampaign(t)
	a.requireSuccess("amend", "--patience", "1", "--gpu-hours", "0.00001")
	a.prepare(getCandidate(t, "cheat"))
	paused := a.requireExit(1, "measure")
	assert.Equal(t, campaign.Paused, paused.Status)
	assert.Equal(t, "amend", paused.Next[0][1])
	assert.True(t, a.requireExit(4, "amend", "--gpu-hours", "0").Verdict.Findings.Has(campaign.WorkloadChanged), "the measurement goes on")
	assert.Contains(t, a.requireExit(3, "claim", "--technique", "token_pruning").Error.Message, "1 consecutive candidates failed (limit: 1)")
}
