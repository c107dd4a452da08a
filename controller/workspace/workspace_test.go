package workspace

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/progress"
)

func launchWorkspace(t *testing.T) Workspace {
	t.Helper()
	home, searchConfig := Workspace{t.TempDir()}, campaign.NewDefaultSearchConfig()
	searchConfig.Target = 2
	config := campaign.LaunchConfig{Workload: campaign.Workload{Requests: []campaign.Params{{}}}}
	_, err := home.CommitEvents(0, campaign.Launched{LaunchConfig: config, SearchConfig: searchConfig})
	require.NoError(t, err)
	return home
}

func TestTheSummaryIsNeverOlderThanTheLedger(t *testing.T) {
	home := launchWorkspace(t)
	getStatus := func() campaign.Status {
		summary, err := home.LoadSummary()
		require.NoError(t, err)
		return summary.Position.Status
	}
	assert.Equal(t, campaign.Locked, getStatus())

	// A process that dies after its commit writes no views.
	_, err := home.GetStore().Append(1, campaign.PauseRequested{})
	require.NoError(t, err)
	assert.Equal(t, campaign.Paused, getStatus())
	require.NoError(t, os.WriteFile(home.GetPath(summaryFile), []byte(`{"state":`), 0o600))
	assert.Equal(t, campaign.Paused, getStatus())
}

func TestViewsOfAnOlderStateDoNotReplaceNewerOnes(t *testing.T) {
	home := launchWorkspace(t)
	older, err := home.LoadState()
	require.NoError(t, err)
	_, err = home.CommitEvents(older.Seq, campaign.PauseRequested{})
	require.NoError(t, err)
	require.NoError(t, home.writeViews(older))
	data, err := os.ReadFile(home.GetPath(progress.File))
	require.NoError(t, err)
	assert.Contains(t, string(data), `"status": "PAUSED"`)
}

func TestFindAscendsToTheCampaign(t *testing.T) {
	home := launchWorkspace(t)
	inner := home.GetPath("runs", "r0001")
	require.NoError(t, os.MkdirAll(inner, 0o700))
	found, err := Find(inner)
	require.NoError(t, err)
	assert.Equal(t, home, found)
	_, err = Find(t.TempDir())
	assert.ErrorContains(t, err, "no campaign holds")
}

func TestEveryCheckoutIsListedForCollection(t *testing.T) {
	home := launchWorkspace(t)
	var expected []string
	for _, run := range []campaign.Run{{}, {CheckoutIndex: 1}, {Purpose: campaign.FinalVerificationRun, CheckoutIndex: 1}} {
		expected = append(expected, home.GetCheckoutDir(run))
		require.NoError(t, os.Mkdir(home.GetCheckoutDir(run), 0o700))
	}
	require.NoError(t, os.Mkdir(home.GetPath("checkout-notes"), 0o700))
	assert.ElementsMatch(t, expected, home.ListCheckoutDirs())
}
