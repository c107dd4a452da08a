package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/cmd/sgl-diffusion-engine/demo"
	"sgl-diffusion-engine/controller/doctor"
)

func TestPauseFreesTheDevicesAndCostsNothing(t *testing.T) {
	a := launchDemoCampaign(t)
	assert.Equal(t, campaign.Paused, a.requireSuccess("pause").Status)
	assert.Equal(t, "resume", a.requireExit(3, "claim", "--technique", "kernel").Next[0][1])
	assert.Equal(t, campaign.AwaitingAgent, a.requireSuccess("resume").Status)

	a.startBlockedRun()
	a.requireExit(3, "gc")
	assert.Equal(t, campaign.Paused, a.requireSuccess("pause").Status)
	assert.Equal(t, campaign.RunCancelled, a.loadState().Runs[3].Result.Outcome)
	assert.Equal(t, campaign.Paused, a.runCommand("amend", "--patience", "7").Status, "only resume lifts a pause")
	assert.Positive(t, a.requireSuccess("gc").Raw.Number("freed_bytes"))
	a.writeFile("outside/open", "")
	assert.Equal(t, campaign.Verified, a.requireSuccess("resume").Verdict.Outcome)
}

func TestFailuresAreAttributedToCandidateOrInfrastructure(t *testing.T) {
	a := launchDemoCampaign(t)
	failing := func(statement string) {
		a.prepare(demo.Candidate{Technique: "kernel", Delivery: map[string]any{"hypothesis": "x"}, Edits: []demo.Edit{
			{Path: "runtime/pipeline.py", Old: "    draw = random.Random(request.seed)\n", New: "    " + statement + "\n"},
		}})
	}
	failing(`raise MemoryError("CUDA out of memory")`)
	findings := a.requireExit(4, "measure").Verdict.Findings.String()
	assert.Contains(t, findings, "run_failed")
	assert.Contains(t, findings, "in denoise\n    raise MemoryError")

	failing(`raise RuntimeError("CUDA error: uncorrectable ECC error encountered")`)
	blocked := a.requireExit(1, "measure")
	assert.Equal(t, campaign.InfraBlocked, blocked.Status)
	assert.Contains(t, blocked.Error.Message, "uncorrectable ECC")
	assert.Len(t, a.loadState().Runs, 3+2*(1+3), "three at the launch, one block for the first candidate and three for the second")
	assert.Equal(t, campaign.Searching, a.requireSuccess("cancel").Status)
	assert.Equal(t, 5, a.loadState().GetTechniqueStatus(campaign.Kernel).RemainingFailureCount)
}

func TestDamageIsNamedAndRepaired(t *testing.T) {
	a := launchDemoCampaign(t)
	older := a.readFile("campaign/campaign.db")
	worktree := a.prepare(getCandidate(t, "exact-win"))
	a.requireSuccess("measure")
	before := a.loadState()
	for _, damage := range []string{`truncate -s 9000 "$1"`, `rm "$1"`, `: > "$1"`, `cp older "$1"`, `sed -i 's/"epoch":1/"epoch":2/g' "$1"`} {
		a.writeFile("older", older)
		a.runShell(damage, "campaign/campaign.db")
		assert.Contains(t, a.requireExit(1, "work").Error.Message, "doctor --repair", damage)
		a.requireExit(4, "doctor")
		a.requireSuccess("doctor", "--repair")
		assert.Equal(t, before, a.loadState(), damage)
	}

	require.NoError(t, os.RemoveAll(worktree))
	assert.Contains(t, a.requireExit(3, "submit").Error.Message, "claim kernel again")
	a.requireAccepted(getCandidate(t, "exact-win"))

	holder := func(at time.Time) string {
		return string(campaign.JSON(map[string]any{"kernel": "another", "name": "gpu-7", "at": at}))
	}
	a.writeFile("campaign/host.json", holder(time.Now()))
	assert.Contains(t, a.requireExit(3, "claim", "--technique", "cache").Error.Message, "in use on host gpu-7")
	a.writeFile("campaign/host.json", holder(time.Now().Add(-2*time.Minute)))

	a.runShell(`truncate -s 20G "$1/weights.bin"`, a.prepare(getCandidate(t, "lossy-win")))
	assert.Contains(t, a.requireExit(4, "measure").Verdict.Findings.String(), "too large at weights.bin")
}

func TestAFullDisk(t *testing.T) {
	skipWithout(t, exec.Command("unshare", "-rm", "true").Run() == nil, "user namespaces, to mount a small disk")
	a := newAgent(t)
	a.writeFile("script", `mkdir campaign; mount -t tmpfs -o size=48m small campaign
		"$1" launch --sglang sglang --target 1000 --command "$2" | grep 'is on an ephemeral file system (tmpfs)'
		"$1" claim --technique cache
		echo '{"hypothesis": "x", "activation": {"server_args": ["--fuse-guidance"]}}' > campaign/worktrees/cache/DELIVERY.json
		cat /dev/zero > campaign/filler || true
		"$1" measure 2>&1 | grep 'Free disk space'
		truncate -s -4M campaign/filler
		"$1" measure 2>&1 | grep 'is full'
		"$1" gc; rm campaign/filler
		"$1" resume | grep '^needs_review'; "$1" audit`)
	a.runShell(`unshare -rm bash -eux script "$@"`, binary, demoCommand)
}

func TestDoctorNamesEachFix(t *testing.T) {
	a := launchDemoCampaign(t)
	results := func(reply response) map[string]string {
		byName := map[string]string{}
		for _, check := range decodeAs[[]doctor.Check](a, reply.Raw["checks"]) {
			byName[check.Name] = check.Result
			assert.Equal(t, check.Result == doctor.OK, check.Fix == "", check.Name)
		}
		return byName
	}
	assert.Subset(t, results(a.requireSuccess("doctor")), map[string]string{"database": doctor.OK, "git": doctor.OK, "sglang": doctor.OK, "lpips": doctor.Warning, "nvml": doctor.OK})
	assert.Subset(t, results(a.requireExit(4, "doctor", "--python", "no-such-python")), map[string]string{"git": doctor.OK, "python": doctor.Failed, "sglang": doctor.Failed})
}

func TestShallowAndLinkedCheckouts(t *testing.T) {
	a := newAgent(t)
	long := strings.Repeat("a long name/", 30) + "campaign"
	a.runShell(`git -C sglang commit -q --allow-empty -m Second; git clone -q --depth 1 "file://$PWD/sglang" shallow
		git -C shallow remote remove origin; git -C shallow worktree add -q --detach ../linked; mkdir -p "$1"`, long)
	a.campaign = a.getPath(long)
	a.launch(demoCommand, "--sglang", "linked")
	assert.Equal(t, "700", a.runShell(`stat -c %a "$1"`, long))
	a.runShell(`cd "$1/python"; ln -s .. up; ln -s up/.. out`, a.prepare(getCandidate(t, "exact-win")))
	assert.Contains(t, a.requireExit(4, "submit").Verdict.Findings.String(), "python/out links to up/.., outside the tree")
	a.requireAccepted(getCandidate(t, "exact-win"))
	a.requireSuccess("export", "--verify", "--out", "bundle")
}

func TestABrokenWorktreeLeavesTheUsersRepositoryAlone(t *testing.T) {
	a := newAgent(t)
	a.campaign = a.getPath("sglang", "campaign")
	a.launch(demoCommand)
	head := a.runShell(`cd sglang; git commit -q --allow-empty -m Later; rm campaign/worktrees/kernel/.git; git rev-parse HEAD`)
	a.requireSuccess("claim", "--technique", "kernel")
	assert.Equal(t, head, a.runShell(`git -C sglang rev-parse HEAD`))
}

// Each fixture is a campaign as a released format stored it. Never make one again: add another for a new format.
func TestStoredCampaignsOpen(t *testing.T) {
	fixtures, err := filepath.Glob("testdata/stored/*.tar.gz")
	require.NoError(t, err)
	require.NotEmpty(t, fixtures)
	for _, fixture := range fixtures {
		a := &agent{TB: t, dir: t.TempDir()}
		a.campaign = a.dir
		require.NoError(t, exec.Command("tar", "-xzf", fixture, "-C", a.dir).Run())
		audit := a.requireSuccess("audit").Raw
		assert.Equal(t, 5.0, audit.Number("verdicts_recomputed")+audit.Number("verdicts_under_other_rules"))
		assert.Equal(t, campaign.TargetReached, a.requireSuccess("work").Status)
		a.requireSuccess("profile")
		a.requireSuccess("export", "--out", "bundle")
		assert.Contains(t, a.readFile("bundle/sglang.patch"), "+@functools.cache")
		amended := a.runCommand("amend", "--target", "500")
		if strings.Contains(fixture, "format-1") {
			assert.Contains(t, amended.Error.Message, "source.git", "its final verification is repeated under today's rules, and a fixture has no repository")
		} else {
			assert.Equal(t, campaign.AwaitingAgent, amended.Status)
		}
		a.requireSuccess("audit")
	}
}
