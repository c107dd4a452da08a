package e2e

import (
	"archive/zip"
	"bytes"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/cmd/sgl-diffusion-engine/demo"
)

const metadata = "Metadata-Version: 2.1\nName: wavetable\nVersion: 1.0\n"

func wheel(t *testing.T) string {
	t.Helper()
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for name, content := range map[string]string{
		"wavetable.py":                     "from functools import cache as keep\n",
		"wavetable-1.0.dist-info/METADATA": metadata,
		"wavetable-1.0.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		"wavetable-1.0.dist-info/RECORD":   "",
	} {
		file, err := archive.Create(name)
		require.NoError(t, err)
		_, err = file.Write([]byte(content))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return data.String()
}

func TestPackagesGoIntoAnOverlay(t *testing.T) {
	skipWithout(t, exec.Command("python3", "-m", "pip", "--version").Run() == nil, "pip")
	a := newAgent(t)
	a.writeFile("wheels/wavetable-1.0-py3-none-any.whl", wheel(t))
	a.env = append(a.env, "PIP_NO_INDEX=1", "PIP_FIND_LINKS=file://"+strings.ReplaceAll(a.getPath("wheels"), " ", "%20"))
	a.launch(demoCommand)
	candidate := getCandidate(t, "exact-win")
	candidate.Edits[0].New, candidate.Edits[1].New = "import math\nimport wavetable\n", "@wavetable.keep\ndef position_features("

	candidate.Delivery["packages"] = []string{"wavetable==9.9"}
	a.prepare(candidate)
	assert.Contains(t, a.requireExit(4, "measure").Verdict.Findings.String(), "invalid_delivery: its packages could not be installed")
	assert.Equal(t, 6, a.loadState().GetTechniqueStatus(campaign.Kernel).RemainingFailureCount)

	candidate.Delivery["packages"] = []string{"wavetable==1.0"}
	a.prepare(candidate)
	a.requireSuccess("exec", "--", "python3", "-c", "import wavetable")
	a.requireSuccess("submit")
	a.requireSuccess("export", "--verify", "--out", "bundle")
	assert.Equal(t, []string{"wavetable==1.0"}, a.readManifest().Packages)
	a.runShell(`! python3 -c 'import wavetable'`)
	assert.Zero(t, a.loadState().EnvironmentVersion)
}

func TestArtifactsAreHashedAndKeptOutOfThePatch(t *testing.T) {
	a := launchDemoCampaign(t)
	candidate := getCandidate(t, "exact-win")
	candidate.Technique = "quantization"
	candidate.Edits = append(candidate.Edits, demo.Edit{Path: "runtime/pipeline.py", New: "CARRY = float(open('scratch/fp8/scale').read())\n"})
	candidate.Delivery["artifacts"] = []map[string]string{{"path": "scratch/fp8", "recipe": "python calibrate.py"}}
	candidate.Delivery["activation"] = map[string]any{"server_args": []string{"--transformer-weights-path", "scratch/fp8"}}
	worktree := a.prepare(candidate)
	assert.Contains(t, a.requireExit(4, "submit").Verdict.Findings.String(), "invalid_delivery: the artifact scratch/fp8")

	a.writeFile(worktree+"/scratch/fp8/scale", "0.0625")
	digest := a.runShell(`cd "$1/scratch/fp8"; sha256sum ./scale | sha256sum | cut -c-64`, worktree)
	require.Equal(t, campaign.Verified, a.submit().Verdict.Outcome)
	a.writeFile(worktree+"/scratch/fp8/scale", "edited since")
	a.requireSuccess("export", "--verify", "--out", "bundle")
	assert.Equal(t, []campaign.SealedArtifact{{Path: "scratch/fp8", Recipe: "python calibrate.py", Digest: digest}},
		a.readManifest().Artifacts)
	assert.NotContains(t, a.readFile("bundle/sglang.patch"), "0.0625")
}

func TestTheBaselineIsMeasuredAgainWhenItsPackagesChange(t *testing.T) {
	a := newAgent(t)
	a.writeFile("site-packages/.keep", "")
	a.launch("PYTHONPATH=site-packages " + demoCommand)
	a.writeFile("site-packages/wavetable-1.0.dist-info/METADATA", metadata)
	verdict := a.requireAccepted(getCandidate(t, "exact-win")).Verdict
	state := a.loadState()
	assert.Equal(t, []campaign.RunOutcome{campaign.RunOutdated, campaign.RunSkipped}, listOutcomes(state.Runs[3:5]))
	assert.Equal(t, campaign.BaselineRun, state.Runs[5].Purpose)
	assert.NotContains(t, verdict.Inputs, "r0001")
	a.requireSuccess("export", "--out", "bundle")
	assert.Equal(t, []string{"wavetable==1.0"}, a.readManifest().InstalledSinceLaunch)
}
