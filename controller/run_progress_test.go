package controller

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/workspace"
)

func TestLogsDefaultsToTheFailedRunOrElseTheCandidates(t *testing.T) {
	home := Campaign{workspace.Workspace{Dir: t.TempDir()}}
	for expected, outcomes := range map[string][]campaign.RunOutcome{
		"r0001": {campaign.RunStopped, campaign.RunSkipped}, "r0002": {campaign.RunComplete, campaign.RunComplete},
	} {
		state := campaign.State{Runs: []campaign.Run{
			{ID: "r0001", Block: 1, Purpose: campaign.ReferenceRun, Result: &campaign.RunResult{Outcome: outcomes[0]}},
			{ID: "r0002", Block: 1, Purpose: campaign.CandidateRun, Candidate: 1, Result: &campaign.RunResult{Outcome: outcomes[1]}},
		}}
		assert.Equal(t, expected, home.FindNewestLoggedRun(state).ID)
	}
	active := campaign.State{Runs: []campaign.Run{{ID: "r0001", Block: 1}, {ID: "r0002", Block: 1}}}
	assert.Equal(t, "r0001", home.FindNewestLoggedRun(active).ID)
	require.NoError(t, home.GetRunHandle("r0001").SealUnfinished(campaign.RunComplete, ""))
	assert.Equal(t, "r0002", home.FindNewestLoggedRun(active).ID)
}
