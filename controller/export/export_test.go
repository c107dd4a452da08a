package export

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
	"sgl-diffusion-engine/controller/store"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/evidence/archive"
	"sgl-diffusion-engine/worktree"
)

func runScript(dir, script string) (string, error) {
	command := exec.Command("bash", "-ec", script)
	command.Dir, command.Env = dir, append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null")
	output, err := command.CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

func requireScript(t *testing.T, dir, script string) string {
	t.Helper()
	output, err := runScript(dir, script)
	require.NoError(t, err, output)
	return output
}

func writeEvidence(t *testing.T, dir string, document evidence.Document, content string, names ...string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(dir, 0o755))
	for _, name := range names {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	digest, err := archive.WriteManifest(dir, document, names...)
	require.NoError(t, err)
	return digest
}

// fixture is a campaign whose stack has one candidate. dir has the repository sglang.
type fixture struct {
	dir, tree string
	archive   archive.Archive
	state     campaign.State
}

// newFixture seals the run r0001 with outputs. The content of each sheet is its name.
func newFixture(t *testing.T, outputs ...evidence.Output) *fixture {
	t.Helper()
	dir, campaignDir := t.TempDir(), t.TempDir()
	checkout := filepath.Join(dir, "sglang")
	requireScript(t, dir, "mkdir sglang; echo slow > sglang/model.py")
	require.NoError(t, worktree.Init(checkout, "Base"))
	patch := requireScript(t, checkout, "echo fast > model.py; git diff") + "\n"
	tree := requireScript(t, checkout, "git add -A; git write-tree; git reset -q --hard")

	config := campaign.LaunchConfig{
		LaunchedAt: time.Unix(1e9, 0),
		Commit:     requireScript(t, checkout, "git rev-parse HEAD"), Runtime: campaign.Runtime{Python: []string{"python"}, Platform: "cpu"},
		Workload: campaign.Workload{Kind: campaign.DiffusionKind, Model: "model", Requests: []campaign.Params{{"prompt": campaign.JSON("A boat")}}},
	}
	runDir, record, names := filepath.Join(campaignDir, evidence.GetRunDir("r0001")), &evidence.Record{}, []string{evidence.LogFile}
	for _, output := range outputs {
		record.Scored = append(record.Scored, evidence.Measurement{Output: output, Request: campaign.Params{"prompt": campaign.JSON("Prompt of " + output.Sheet)}})
		names = append(names, output.Sheet)
	}
	require.NoError(t, os.MkdirAll(runDir, 0o755))
	for _, name := range names {
		require.NoError(t, os.WriteFile(filepath.Join(runDir, name), []byte(name), 0o600))
	}
	recordDigest, err := archive.WriteManifest(runDir, record, names...)
	require.NoError(t, err)
	searchConfig := campaign.NewDefaultSearchConfig()
	searchConfig.Target = 2
	state, err := store.Store{Dir: campaignDir}.Append(0,
		campaign.Launched{LaunchConfig: config, SearchConfig: searchConfig},
		campaign.BlockStarted{Plans: []campaign.RunPlan{{Purpose: campaign.BaselineRun}}},
		campaign.RunSealed{Run: "r0001", Result: campaign.RunResult{Digest: recordDigest, Outcome: campaign.RunComplete}})
	require.NoError(t, err)

	change := &evidence.Change{Edits: []evidence.Edit{{Path: "model.py"}}}
	state.Top, state.Candidates = 1, []campaign.Candidate{{
		ID: 1, Technique: campaign.Kernel, Delivery: campaign.Delivery{Hypothesis: "Fuse <a> | b\n--- c"},
		ChangeDigest: writeEvidence(t, filepath.Join(campaignDir, evidence.GetCandidateDir(1)), change, patch, evidence.PatchFile, evidence.DiffFile),
		Verdict: &campaign.Verdict{
			Outcome: campaign.Verified, Run: "r0001", Gain: 1.5, Speedup: 1.5, SpeedupLow: 1.4, SpeedupHigh: 1.6, Seconds: 2,
			QualityClass: campaign.Exact, Quality: &campaign.Distances{Identical: true},
		},
		Build: campaign.Build{
			Commit: config.Commit, Tree: tree, Packages: []string{"kernels==1"},
			Artifacts: []campaign.SealedArtifact{{Artifact: campaign.Artifact{Path: "scratch/it's $HOME", Recipe: "make"}, Digest: "abc"}},
		},
	}}
	return &fixture{dir: dir, tree: tree, archive: archive.Archive{Dir: campaignDir}, state: state}
}

// writeBundle exports to bundle in dir, and returns the files.
func (f *fixture) writeBundle(t *testing.T, dir string) map[string][]byte {
	t.Helper()
	files, _, err := BuildBundle(f.archive, f.state)
	require.NoError(t, err)
	require.NoError(t, WriteBundle(files, filepath.Join(dir, "bundle")))
	return files
}

// exportBundle returns a directory with the repository sglang and with bundle, whose stack has one candidate.
func exportBundle(t *testing.T) (dir, tree string) {
	t.Helper()
	f := newFixture(t)
	f.writeBundle(t, f.dir)
	return f.dir, f.tree
}

func TestScriptAppliesThePatchAndIsIdempotent(t *testing.T) {
	dir, tree := exportBundle(t)
	output := requireScript(t, dir, "bundle/apply_and_verify.sh sglang")
	assert.Equal(t, tree, requireScript(t, dir, "git -C sglang write-tree"))
	for _, expected := range []string{"NOT CHECKED by the final verification: 1.50x", "kernels==1", "scratch/it's $HOME (SHA-256 abc)", "--output-file-path"} {
		assert.Contains(t, output, expected)
	}
	assert.Equal(t, output, requireScript(t, dir, "bundle/apply_and_verify.sh sglang"))
}

func TestScriptRejectsAModifiedBundleOrCheckout(t *testing.T) {
	for modification, expected := range map[string]string{
		"echo >> bundle/sglang.patch":                   "differs from its SHA256SUMS",
		"echo >> sglang/model.py":                       "uncommitted edits",
		"echo >> sglang/model.py; git -C sglang add -A": "staged edits",
	} {
		dir, _ := exportBundle(t)
		output, err := runScript(dir, modification+"; bundle/apply_and_verify.sh sglang")
		require.Error(t, err, modification)
		assert.Contains(t, output, expected)
	}
}

func TestMailboxAndPullRequestEscapeTheHypothesis(t *testing.T) {
	dir, tree := exportBundle(t)
	assert.Equal(t, tree, requireScript(t, dir, "cd sglang; git -c user.name=test -c user.email=test@localhost am -q ../bundle/commits.mbox; git write-tree"))
	pullRequest := requireScript(t, dir, "cat bundle/"+PullRequestFile)
	assert.Contains(t, pullRequest, `- **kernel**: Fuse \<a\> \| b --- c`)
}

func TestCheckOutputDirAllowsOverwritingOnlyAnExport(t *testing.T) {
	dir, _ := exportBundle(t)
	require.NoError(t, CheckOutputDir(filepath.Join(dir, "bundle")))
	requireScript(t, dir, "touch "+ChangelogFile)
	require.ErrorContains(t, CheckOutputDir(dir), "already contains a CHANGELOG.md")
	assert.ErrorContains(t, CheckOutputDir(filepath.Join(dir, ChangelogFile)), "must be a directory")
}

func TestChangelogDescribesRunsOfBothFormats(t *testing.T) {
	entries := []store.Entry{
		{Kind: "run_started", Data: []byte(`{"purpose": "baseline"}`)},
		{Kind: "block_started", Data: []byte(`{"plans": [{}, {}]}`)},
		{Kind: "run_sealed", Data: []byte(`{"run": "r0002", "result": {"outcome": "interrupted", "wall_seconds": 4}}`)},
		{Kind: "run_sealed", Data: []byte(`{"run": "r0003", "result": {"outcome": "skipped"}}`)},
		{Kind: "exec_charged", Data: []byte(`{"seconds": 12}`)},
	}
	state := campaign.State{Seq: len(entries), Runs: []campaign.Run{
		{ID: "r0001", RunPlan: campaign.RunPlan{Purpose: campaign.BaselineRun}},
		{ID: "r0002", RunPlan: campaign.RunPlan{Purpose: campaign.ReferenceRun}},
		{ID: "r0003", RunPlan: campaign.RunPlan{Purpose: campaign.FinalVerificationRun, Candidate: 1}},
	}}
	changelog, err := formatChangelog(state, entries)
	require.NoError(t, err)
	assert.Equal(t, `# The campaign's ledger

Times are in UTC.

- Started the baseline run r0001.
- Started a block on one device allocation: reference run r0002, then final verification run r0003 of c0001.
- The reference run r0002: interrupted after 4 s.
- The final verification run r0003 of c0001 was skipped, because an earlier run of its block did not complete.
- An exec command used the devices for 12 s, which counts toward the budget.
`, strings.ReplaceAll(string(changelog), "0001-01-01 00:00:00 ", ""))
}
