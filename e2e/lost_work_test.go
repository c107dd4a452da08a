package e2e

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
)

func TestAMovedCampaignLosesNoWorkAndNoDeviceTime(t *testing.T) {
	a := launchDemoCampaign(t)
	cacheDir := a.prepare(getCandidate(t, "lossy-win"))
	a.writeFile(cacheDir+"/table.bin", "\x00cache")
	a.writeFile(a.prepare(getCandidate(t, "encode-once"))+"/table.bin", "\x00kernel")
	require.Equal(t, campaign.Verified, a.submit().Verdict.Outcome)
	require.NoError(t, os.Rename(a.campaign, a.getPath("moved")))
	a.campaign = a.getPath("moved")

	t.Run("claim saves a conflicting binary file", func(t *testing.T) {
		a := a.forSubtest(t)
		order := a.requireSuccess("claim", "--technique", "cache").WorkOrder
		require.Len(t, order.SavedFiles, 1)
		assert.Equal(t, "\x00cache", a.readFile(order.Worktree, order.SavedFiles[0].SavedAs))
		assert.Contains(t, a.runShell(`"$1" claim --technique cache`, binary), "table.bin could not be merged; it is saved as "+order.SavedFiles[0].SavedAs)
	})
	t.Run("export names a win that awaits its merge", func(t *testing.T) {
		a := a.forSubtest(t)
		a.prepare(getCandidate(t, "lossy-win"), "--on", "base")
		a.passReview(a.runCommand("submit").Review)
		submitted := a.runCommand("submit")
		require.Len(t, submitted.Stack.LeftOut, 1)
		assert.Contains(t, submitted.Stack.LeftOut[0].Reason, "review --run "+submitted.Review.Run)
		exported := a.requireSuccess("export", "--out", "bundle")
		assert.Contains(t, exported.Raw.Text("summary"), "NOT IN THE PATCH")
		assert.Contains(t, exported.Raw.Text("left_out"), `"awaits_merge":true`)
		assert.Contains(t, a.readFile("bundle/PULL_REQUEST.md"), "## Not in this patch\n\n- `cache` "+submitted.Verdict.Run)
		assert.Empty(t, a.passReview(submitted.Review).Stack.LeftOut)
	})
	t.Run("amend succeeds while paused", func(t *testing.T) {
		a := a.forSubtest(t)
		a.requireSuccess("pause")
		assert.Equal(t, campaign.Paused, a.requireSuccess("amend", "--target", "900").Status)
		a.requireSuccess("resume")
	})
	t.Run("exec spends the budget", func(t *testing.T) {
		a := a.forSubtest(t)
		a.requireSuccess("claim", "--technique", "kernel")
		a.requireSuccess("exec", "--no-devices", "--", "true")
		assert.Zero(t, a.loadState().ExecSeconds)
		a.requireSuccess("exec", "--", "sleep", "0.2")
		assert.GreaterOrEqual(t, a.loadState().ExecSeconds, 0.2)
		a.requireSuccess("amend", "--gpu-hours", "0.00001")
		assert.Contains(t, a.requireExit(3, "exec", "--", "true").Error.Message, "gpu_hours is 1e-05")
		a.requireSuccess("exec", "--no-devices", "--", "true")
	})
}
