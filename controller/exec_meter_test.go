package controller

import (
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/workspace"
)

func createMeteredCampaign(t *testing.T, slurm *campaign.Slurm) (home Campaign, getExecSeconds func() float64) {
	t.Helper()
	launched := campaign.Launched{SearchConfig: campaign.NewDefaultSearchConfig()}
	launched.SearchConfig.Target, launched.LaunchConfig.Workload.Requests, launched.LaunchConfig.Runtime.Slurm = 2, []campaign.Params{{}}, slurm
	home = Campaign{workspace.Workspace{Dir: t.TempDir()}}
	_, err := home.GetStore().Append(0, launched)
	require.NoError(t, err)
	return home, func() float64 {
		state, err := home.LoadState()
		require.NoError(t, err)
		return state.ExecSeconds
	}
}

func TestExecIsChargedBeforeItEnds(t *testing.T) {
	home, getExecSeconds := createMeteredCampaign(t, nil)
	meter, err := home.startExecMeter(20 * time.Millisecond)
	require.NoError(t, err)
	assert.Eventually(t, func() bool { return getExecSeconds() > 0 }, time.Minute, 10*time.Millisecond)
	require.NoError(t, meter.stop())
}

func TestExecIsNotChargedForTheSlurmQueue(t *testing.T) {
	home, getExecSeconds := createMeteredCampaign(t, &campaign.Slurm{})
	meter := &execMeter{home: home, chargedUntil: time.Now().Add(-10 * time.Hour), isQueued: true}
	require.NoError(t, os.WriteFile(home.GetPath(execJobFile), nil, 0o600))
	require.NoError(t, meter.chargeElapsedTime())
	assert.Zero(t, getExecSeconds())

	argv := meter.wrapJobCommand([]string{"echo", "two words"})
	output, err := exec.Command(argv[0], argv[1:]...).Output()
	require.NoError(t, err)
	assert.Equal(t, "two words\n", string(output))
	require.NoError(t, os.Chtimes(home.GetPath(execJobFile), time.Time{}, time.Now().Add(-time.Hour)))
	require.NoError(t, meter.chargeElapsedTime())
	require.NoError(t, meter.chargeElapsedTime())
	assert.InDelta(t, 3600, getExecSeconds(), 600)
}
