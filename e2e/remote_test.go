package e2e

import (
	"image/png"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
)

// launchRemotely names everything by its full path, since a remote command starts in its home folder.
func (a *agent) launchRemotely() []string {
	return []string{"launch", "--sglang", a.getPath("sglang"), "--cwd", a.dir, "--target", "1000", "--command", demoCommand}
}

func TestACampaignThroughSSH(t *testing.T) {
	a := newAgent(t)
	a.startSSH()
	a.auditAtEnd()
	a.env = append(a.env, "HF_TOKEN=sent-secret-0123456789", "OTHER_TOKEN=kept-secret-0123456789")
	route := []string{"--host", "gpu-host", "--send-env", "HF_TOKEN"}
	far := func(args ...string) []string { return slices.Insert(args, 1, route...) }
	launched := a.requireSuccess(far(a.launchRemotely()...)...)
	assert.Equal(t, a.runShell(`sha256sum < "$1"`, binary), a.runShell(`cat far/sgl-diffusion-engine/bin/*/sgl-diffusion-engine | sha256sum`))
	assert.Equal(t, append([]string{binary, "claim", "--technique", "cache", "--campaign", a.campaign}, route...), launched.Next[0])
	worktree := a.requireSuccess(launched.Next[0][1:]...).WorkOrder.Worktree

	hostile := []string{"it's", `"$(touch owned)"`, "a\nb", "", "--json", "竹 \\ ! *"}
	assert.Equal(t, strings.Join(hostile, "|")+"|", a.runShell(`"$@"`, slices.Concat([]string{binary}, far("exec", "--", "printf", "%s|"), hostile)...))
	assert.Equal(t, "sent-secret-0123456789", a.runShell(`"$@"`, append([]string{binary}, far("exec", "--", "sh", "-c", "echo $HF_TOKEN$OTHER_TOKEN")...)...))
	a.requireExit(255, far("exec", "--", "sh", "-c", "exit 255")...)
	a.runShell(`head -c 3000000 /dev/urandom > noise; "$1" exec --host gpu-host --no-devices -- cat < noise | cmp - noise`, binary)

	require.NoError(t, getCandidate(t, "lossy-win").Apply(worktree))
	a.runShell(`git -C "$2" diff > change.diff; git -C "$2" checkout -q .; "$1" exec --host gpu-host --no-devices -- git apply < change.diff`, binary, worktree)
	review := a.requireSuccess(far("measure")...).Review
	assert.Contains(t, review.Sheets[0], a.getPath("laptop"))
	_, err := png.Decode(strings.NewReader(a.readFile(review.Sheets[0])))
	require.NoError(t, err)
	assert.Contains(t, a.readFile(review.Diff), "step % 4")
	a.requireSuccess(far("review", "--run", review.Run, "--pass", "--note", "it's \"fine\"")...)
	assert.Equal(t, "it's \"fine\"", a.requireSuccess(far("submit")...).Stack.Members[0].Review)

	a.requireExit(8, far("export", "--verify", "--out", "bundle", "--detach")...)
	assert.Contains(t, a.readFile(a.requireSuccess(far("wait")...).Raw.Text("patch")), "step % 4")
	assert.Equal(t, a.getPath("bundle"), a.requireSuccess(far("export", "--out", "bundle", "--container", "box")...).Raw.Text("out"))
	a.runShell(`test -x bundle/apply_and_verify.sh -a -x outside/box/sgl-diffusion-engine/bin/*/sgl-diffusion-engine`)
	a.requireSuccess("audit", "--bundle", "bundle")
	a.requireSuccess("report", "--container", "box")
	assert.Contains(t, a.readFile("report.html"), "PASSED the final verification")
	assert.Empty(t, a.runShell(`grep -rlaF secret-0123456789 . || true`))

	assert.Contains(t, a.requireExit(1, "work", "--host", "closed").Error.Message, "Connection refused")
	assert.Contains(t, a.requireExit(1, far("work", "--container", "absent")...).Error.Message, "No such container: absent")
	a.requireExit(2, "work", "--container", "box; id")
	a.requireExit(3, far("drop", "--run", "r0001")...)
}

func TestADroppedConnectionLosesNothing(t *testing.T) {
	a := launchDemoCampaign(t)
	a.startSSH()
	drop := func(ready string) func(<-chan struct{}) {
		return func(<-chan struct{}) {
			a.waitForFile(ready)
			a.runShell(`kill -9 $(grep -lsz '^RemoteCommand=non[e]$' $(grep -lszxF "OUTSIDE=$OUTSIDE" /proc/[0-9]*/environ | sed s/environ/cmdline/) | cut -d/ -f3)`)
		}
	}
	a.prepareBlockingCandidate()
	reply, _ := a.tryCommand([]string{"measure", "--host", "gpu-host"}, drop("outside/arrived"))
	assert.Equal(t, "disconnected", reply.Error.Code)
	a.writeFile("outside/open", "")
	assert.Equal(t, campaign.Verified, a.requireSuccess("wait", "--host", "gpu-host").Verdict.Outcome)
	assert.Len(t, a.loadState().Candidates, 1)

	a.tryCommand([]string{"exec", "--host", "gpu-host", "--", "sh", "-c", `touch "$OUTSIDE/busy"; sleep 982`}, drop("outside/busy"))
	a.waitForShell(`! grep -qsx 'sleep.982.' /proc/[0-9]*/cmdline`)
}

func TestTheSkillsCommandsRun(t *testing.T) {
	a := newAgent(t)
	a.startSSH()
	a.auditAtEnd()
	a.runShell(`HOME=$PWD "$1" skill install; cmp .claude/skills/*/SKILL.md .agents/skills/*/SKILL.md`, binary)
	skill := a.readFile(".agents/skills/sglang-diffusion-auto-optimize/SKILL.md")
	assert.Regexp(t, `^---\nname: sglang-diffusion-auto-optimize\ndescription: [^\n]{50,1000}\n`, skill)
	assert.Less(t, strings.Count(skill, "\n"), 200)

	require.NoError(t, getCandidate(t, "exact-win").Apply(a.getPath("sglang")))
	script := `git -C sglang diff > change.diff; PATH=$(dirname "$1"):$PATH AT='--host gpu-host' CHECKOUT=$PWD/sglang TARGET=1.5x
		PYTHON=$(python3 -c 'import sys; print(sys.executable)') WHAT_YOU_SAW='the same waves'; COMMAND="$PYTHON ${2#python3}"; COMMAND=${COMMAND/prompts.txt/\'$PWD/prompts.txt\'}
		trap 'RUN=$(ls campaign/runs 2> /dev/null | sed -n 4p)' DEBUG
`
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(skill, -1)
	require.Greater(t, len(blocks), 8)
	for _, block := range blocks {
		script += block[1]
	}
	// The skill's skip is for a campaign that goes on, so the target comes within reach only after it.
	a.runShell(strings.NewReplacer("TARGET=1.5x", "TARGET=1000x", "sgl-diffusion-engine export", "sgl-diffusion-engine amend $AT --target 1.5\nsgl-diffusion-engine export").Replace(script),
		binary, demoCommand)
	assert.Equal(t, campaign.TargetReached, a.loadState().GetStatus())
	assert.Contains(t, a.readFile("sglang-bundle/sglang.patch"), "+@functools.cache")
	assert.Contains(t, a.readFile("sglang-report.html"), "the same waves")
}
