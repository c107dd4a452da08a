package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/cmd/sgl-diffusion-engine/demo"
)

func TestAStackGoesUpstreamAndFollowsMain(t *testing.T) {
	a := launchDemoCampaign(t)
	first := getCandidate(t, "exact-win")
	first.Delivery["hypothesis"] = "Keep <b>them</b> | all\n---\ndiff --git a/x b/x\nFrom nobody"
	a.requireAccepted(first)
	assert.Empty(t, a.runShell(`git -C "$1" status --porcelain`, a.requireSuccess("claim", "--technique", "kernel").WorkOrder.Worktree), "a win is no longer an edit")
	lossy := getCandidate(t, "lossy-win")
	lossy.Edits[0].New = "if prediction is None or step % 3 == 2:"
	a.requireAccepted(lossy)
	second := getCandidate(t, "flag-win")
	second.Technique, second.Edits = "kernel", []demo.Edit{{Path: "runtime/models/waves.py", Old: "smoothed = smooth(latent)", New: "smoothed = latent"}}
	a.requireAccepted(second)
	a.requireSuccess("export", "--out", "bundle")
	assert.Equal(t, "[diffusion] cache: speed up miniature/waves\n[diffusion] kernel: speed up miniature/waves",
		a.runShell(`git clone -q sglang upstream; cd upstream; git am -q --keep-cr --keep-non-patch ../bundle/commits.mbox; git log --format=%s origin/main..`))
	assert.Equal(t, a.readManifest().Tree, a.runShell(`git -C upstream write-tree`))
	assert.Contains(t, a.readFile("bundle/PULL_REQUEST.md"), "- **kernel**: Keep \\<b\\>them\\</b\\> \\| all --- diff")
	assert.Regexp(t, `(?s)Launched on commit.*baseline run r0001.*Claimed kernel.*c0001: verified.*review passed`, a.readFile("bundle/CHANGELOG.md"))

	a.requireSuccess("amend", "--target", "900")
	a.runShell(`cd sglang; sed -i 's/or not reuses(request, step):/or not reuses(request, step=step):/' "$1/runtime/pipeline.py"; git commit -qam 'Name the step'`, demo.Package)
	later := &agent{TB: t, dir: a.dir, campaign: a.getPath("later"), env: a.env}
	later.auditAtEnd()
	moved := later.requireSuccess("launch", "--from", "campaign")
	assert.Equal(t, a.runShell(`git -C sglang rev-parse HEAD`), moved.Raw.Text("commit"))
	assert.Equal(t, a.loadState().LaunchConfig.Workload, later.loadState().LaunchConfig.Workload)
	assert.Equal(t, campaign.Target(900), later.loadState().SearchConfig.Target)
	assert.Equal(t, campaign.Searching, moved.Status)
	require.Equal(t, []string{demo.Package + "/runtime/pipeline.py"}, moved.WorkOrder.Conflicts)
	assert.Equal(t, "true", later.requireSuccess("launch", "--from", "campaign").Raw.Text("resumed"))
	assert.Contains(t, later.requireExit(4, "measure").Verdict.Findings.String(), "does not parse")

	later.runShell(`sed -i '/^<<<<<<</,/^=======/d; /^>>>>>>>/d' "$1/$2"`, moved.WorkOrder.Worktree, moved.WorkOrder.Conflicts[0])
	assert.Equal(t, []campaign.Technique{campaign.Cache}, later.listTechniques(later.submit().Stack))
	later.requireSuccess("export", "--out", "again")
	for _, kept := range []string{"functools.cache", "step % 3", "smoothed = latent", "--fuse-guidance"} {
		assert.Contains(t, a.readFile("again/sglang.patch")+a.readFile("again/manifest.json"), kept)
	}
	assert.False(t, strings.Contains(a.readFile("again/sglang.patch"), "<<<<"))
}
