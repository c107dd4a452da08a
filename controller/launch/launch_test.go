package launch

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
)

func newLaunch(t *testing.T, command string) Launch {
	t.Helper()
	request := campaign.NewRequest()
	request.SGLangCheckout, request.TargetSpeedup, request.Baseline.Command = "/src/sglang", 2, command
	plan, err := New(request, "/")
	require.NoError(t, err)
	return plan
}

func TestTheRequestKeyIsThatOfFormatOne(t *testing.T) {
	plan := newLaunch(t, "A=1 HF_TOKEN=0123456789 python -u -m sglang.cli.main generate --model-path m --api-key k")
	assert.Equal(t, "516501338e320447b43a6422a4f40d4e2985d3d7a58254426980d1eb91696764", plan.key)
	assert.Equal(t, plan.key, plan.formatOneKey)
}

func TestTheRequestKeyIgnoresCredentialsAndNothingElse(t *testing.T) {
	const command = " sglang generate --model-path m"
	key := newLaunch(t, "DB_PW=q7zx9"+command).key
	assert.Equal(t, key, newLaunch(t, "DB_PW=renewed"+command+" | tee log").key)
	assert.NotEqual(t, key, newLaunch(t, "OMP_NUM_THREADS=4"+command).key)
	assert.NotEqual(t, key, newLaunch(t, command+" --seed 1").key)
	assert.NotEqual(t, key, newLaunch(t, "cd /tmp &&"+command).key)
}

func TestSelectDevices(t *testing.T) {
	visible := campaign.Env{"CUDA_VISIBLE_DEVICES": "4, GPU-abc"}
	selectors, err := selectDevices(campaign.CUDA, []int{1, 0}, visible)
	require.NoError(t, err)
	assert.Equal(t, []string{"GPU-abc", "4"}, selectors)
	selectors, err = selectDevices(campaign.CUDA, []int{3}, nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"3"}, selectors)
	_, err = selectDevices(campaign.CUDA, []int{2}, visible)
	assert.ErrorContains(t, err, "uses device 2, and CUDA_VISIBLE_DEVICES shows only 2")
}

func TestAnInputIsCopiedUnderItsDigest(t *testing.T) {
	reader := inputReader{workDir: t.TempDir(), copyDir: t.TempDir(), digests: map[string]string{}, copies: map[string]string{}}
	source := filepath.Join(reader.workDir, "cat.png")
	require.NoError(t, os.WriteFile(source, []byte("pixels"), 0o600))
	copied, err := reader.CopyInput("cat.png")
	require.NoError(t, err)
	digest := campaign.Digest([]byte("pixels"))
	assert.Equal(t, filepath.Join(reader.copyDir, digest+".png"), copied)
	assert.FileExists(t, copied)
	assert.Equal(t, map[string]string{source: digest}, reader.digests)
	_, err = reader.CopyInput("absent.png")
	assert.ErrorContains(t, err, "absent.png must be a file")
}
