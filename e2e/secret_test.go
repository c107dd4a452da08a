package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/cmd/sgl-diffusion-engine/demo"
)

// listFilesHolding searches the test's directory, and the objects of the campaign's repository, which are compressed.
func (a *agent) listFilesHolding(values ...string) string {
	a.Helper()
	return a.runShell(`grep -rlaF -e "$1" "$PWD" || true
		for objects in $(find campaign -name objects -type d); do
			git --git-dir "$objects/.." cat-file --batch-all-objects --batch | grep -qaF -e "$1" && echo "$objects" || true
		done`, strings.Join(values, "\n"))
}

func TestSecretsStayOffTheDisk(t *testing.T) {
	const typed, short, unusual, ambient, flag = "typed-secret-0123456789", "q7zx9", "w8k2-unusual-name", "j4v6-only-in-shell", "r5m1-flag-value"
	a := newAgent(t)
	a.env = append(a.env, "SGLANG_REGISTRY_LOGIN="+ambient)
	launch := a.launch("HF_TOKEN=" + typed + " DB_PW=" + short + " ACME_LICENCE=" + unusual + " OMP_PROC_BIND=spread " + demoCommand + " --api-key " + flag)
	notices := strings.Join(launch.Notices, "\n")
	assert.Contains(t, notices, "--api-key is left out")
	assert.Contains(t, notices, "ACME_LICENCE")

	leak := demo.Candidate{Edits: []demo.Edit{{
		Path: "runtime/pipeline.py", New: "import os\nprint(*map(os.environ.get, ['HF_TOKEN', 'DB_PW', 'ACME_LICENCE', 'SGLANG_REGISTRY_LOGIN']))\n",
	}}}
	a.claim([]demo.Candidate{leak, getCandidate(t, "exact-win")})
	assert.Contains(t, a.requireExit(2, "submit").Error.Message, "whose value is not stored")
	a.env = append(a.env, "HF_TOKEN="+typed, "DB_PW="+short, "ACME_LICENCE="+unusual)
	run := a.requireSuccess("submit").Verdict.Run
	assert.Contains(t, a.requireSuccess("logs", "--run", run).Raw.Text("log"), "[$HF_TOKEN] [$DB_PW] [$ACME_LICENCE] [$SGLANG_REGISTRY_LOGIN]")
	a.requireSuccess("export", "--out", "bundle")
	a.requireSuccess("report", "--out", "report.html")
	assert.Contains(t, a.readManifest().Command, `ACME_LICENCE="$ACME_LICENCE"`)
	assert.Contains(t, a.readManifest().Command, "OMP_PROC_BIND=spread")
	assert.Empty(t, a.listFilesHolding(typed, short, unusual, ambient, flag))

	hypothesis := map[string]any{"hypothesis": "x"}
	for name, content := range map[string]string{"runtime/key.py": "KEY = '" + typed + "'\n", "runtime/table.bin": "\x00\x01" + unusual + "\x00"} {
		worktree := a.prepare(demo.Candidate{Technique: "kernel", Edits: []demo.Edit{{Path: name, New: content}}, Delivery: hypothesis})
		assert.True(t, a.requireExit(4, "measure").Verdict.Findings.Has(campaign.ForbiddenContent), name)
		assert.Equal(t, worktree+"/"+demo.Package+"/"+name, a.listFilesHolding(typed, unusual), "only the agent's own file holds it")
	}

	const delivered = "t3n8-in-a-delivery"
	worktree := a.prepare(demo.Candidate{Technique: "kernel", Delivery: map[string]any{
		"hypothesis": "x", "activation": map[string]any{"env": map[string]string{"VENDOR_ACCOUNT": delivered}},
	}})
	assert.Contains(t, a.requireExit(4, "measure").Verdict.Findings.String(), "activation.env.VENDOR_ACCOUNT is not known to be a setting")
	assert.Equal(t, worktree+"/"+campaign.DeliveryFile, a.listFilesHolding(delivered))
}

func TestAFlagThatHoldsACredentialIsRefused(t *testing.T) {
	a := newAgent(t)
	a.env = append(a.env, "STORE_TOKEN=k9d2-in-a-flag")
	refusal := a.requireExit(2, "launch", "--sglang", "sglang", "--target", "2x", "--command", demoCommand+" --transformer-weights-path s3://k9d2-in-a-flag/weights")
	assert.Contains(t, refusal.Error.Message, "--transformer-weights-path")
	assert.NotContains(t, refusal.Error.Message, "k9d2")
	assert.Empty(t, a.listFilesHolding("k9d2"))
}
