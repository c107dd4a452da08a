package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/store"
)

// formatOneCommit released format 1.
const formatOneCommit = "3ebe570"

// buildRelease builds the program at commit, from this repository's history.
func buildRelease(t *testing.T, commit string) string {
	t.Helper()
	if exec.Command("git", "cat-file", "-e", commit+"^{commit}").Run() != nil {
		t.Skipf("skipped: this clone lacks the commit %s", commit)
	}
	dir := t.TempDir()
	build := exec.Command("bash", "-euc", `git -C .. archive "$1" | tar -x -C "$2"; cd "$2"; go build -o release ./cmd/sgl-diffusion-engine`, "build", commit, dir)
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return filepath.Join(dir, "release")
}

func TestAHalfFinishedFormatOneCampaignContinues(t *testing.T) {
	current := newAgent(t)
	current.env = append(current.env, "HF_TOKEN=format-one-secret-0123")
	released := current.forSubtest(t)
	released.program = buildRelease(t, formatOneCommit)
	launch := []string{"launch", "--sglang", "sglang", "--target", "1000x", "--command", "HF_TOKEN=$HF_TOKEN " + demoCommand}
	released.requireSuccess(launch...)
	released.requireAccepted(getCandidate(t, "exact-win"))
	released.requireSuccess("export", "--verify", "--out", "released-bundle")
	released.prepare(getCandidate(t, "lossy-win"))
	pending := released.requireSuccess("measure").Review
	ledger := current.readFile("campaign", store.MirrorFile)

	assert.Empty(t, current.requireSuccess("audit").Mismatches)
	assert.Equal(t, "true", current.requireSuccess(launch...).Raw.Text("resumed"))
	current.requireSuccess("export", "--out", "bundle")
	assert.Equal(t, current.readFile("released-bundle/sglang.patch"), current.readFile("bundle/sglang.patch"))
	assert.True(t, current.readManifest().HasPassedFinalVerification)

	current.passReview(pending)
	submitted := current.requireSuccess("submit")
	assert.Len(t, submitted.Stack.Members, 2)
	assert.Equal(t, pending.Run, submitted.Verdict.Run, "the earlier release's run and its review still count")
	assert.Positive(t, submitted.Verdict.BlockCount, "a gain is accepted only from blocks")
	assert.Len(t, current.requireSuccess("amend", "--limit", "mean_psnr=17").Stack.Members, 2)
	assert.Equal(t, campaign.TargetReached, current.requireSuccess("amend", "--target", "1.5x").Status)
	assert.Empty(t, current.requireSuccess("audit").Mismatches)
	assert.True(t, strings.HasPrefix(current.readFile("campaign", store.MirrorFile), ledger), "no entry is rewritten")
	assert.Contains(t, released.requireExit(1, "work").Error.Message, `has format "2"`)
}

func TestARunOfAFormatOneShimIsAdopted(t *testing.T) {
	current := newAgent(t)
	released := current.forSubtest(t)
	released.program = buildRelease(t, formatOneCommit)
	released.requireSuccess("launch", "--sglang", "sglang", "--target", "1000x", "--command", demoCommand)
	released.startBlockedRun()
	current.runShell(`pkill -KILL -f "[d]aemon --campaign $SGL_DIFFUSION_CAMPAIGN"`)
	current.requireExit(8, "wait", "--timeout", "1s")
	current.writeFile("outside/open", "")
	assert.Equal(t, "r0004", current.requireSuccess("wait").Verdict.Run)
	assert.Empty(t, current.requireSuccess("audit").Mismatches)
}
