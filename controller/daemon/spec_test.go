package daemon

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/workspace"
)

func applyEvents(t *testing.T, state campaign.State, events ...campaign.Event) campaign.State {
	t.Helper()
	for _, event := range events {
		var err error
		state, err = campaign.Apply(state, event, time.Time{})
		require.NoError(t, err)
	}
	return state
}

func startBlock(plans ...campaign.RunPlan) campaign.Event { return campaign.BlockStarted{Plans: plans} }

// measureBaseline returns a campaign whose baseline run took 3 s for its slowest request.
func measureBaseline(t *testing.T) campaign.State {
	t.Helper()
	config := campaign.LaunchConfig{Workload: campaign.Workload{Requests: []campaign.Params{{"prompt": campaign.JSON("benchmark")}}}}
	return applyEvents(t, campaign.State{}, campaign.Launched{LaunchConfig: config}, startBlock(campaign.RunPlan{Purpose: campaign.BaselineRun}),
		campaign.RunSealed{Run: "r0001", Result: campaign.RunResult{Outcome: campaign.RunComplete, Seconds: []float64{2, 3}}})
}

func TestOnlyThePatchedHoldoutRunHasAReference(t *testing.T) {
	templates := []campaign.Params{{"width": campaign.JSON(64)}}
	state := measureBaseline(t)
	state.Candidates = []campaign.Candidate{{ID: 1, Delivery: campaign.Delivery{WarmupSteps: 9}}}
	state = applyEvents(t, state, campaign.FinalVerificationOpened{Requests: templates}, startBlock(
		campaign.RunPlan{Purpose: campaign.FinalVerificationRun, Candidate: 1, PromptSet: 1}, campaign.RunPlan{Purpose: campaign.FinalVerificationRun, PromptSet: 1}))
	block := state.ListRuns(campaign.Run.IsActive)

	assert.Nil(t, buildSpec(state, block[1]).Reference)
	patched := buildSpec(state, block[0])
	assert.Equal(t, "r0001", patched.Reference.ID)
	assert.Equal(t, templates, patched.Requests)
	assert.Equal(t, 9, patched.MinWarmupSteps)
	assert.Equal(t, 90*time.Second, patched.RequestTimeout)
}

func TestAProfileRunIsComparedWithNothing(t *testing.T) {
	state := applyEvents(t, measureBaseline(t), startBlock(campaign.RunPlan{Purpose: campaign.ProfileRun}))
	spec := buildSpec(state, state.Runs[1])
	assert.Nil(t, spec.Reference)
	assert.Equal(t, firstRequestTimeout, spec.RequestTimeout)
}

func TestABlockIsHeldBackByTheBudgetOrAMissingVariable(t *testing.T) {
	d := daemon{Workspace: workspace.Workspace{Dir: t.TempDir()}}
	admit := func(state campaign.State) campaign.Event {
		event, err := d.admitBlock(t.Context(), state, campaign.BlockStarted{Plans: []campaign.RunPlan{{Purpose: campaign.ControlRun}}})
		require.NoError(t, err)
		return event
	}
	state := measureBaseline(t)
	assert.IsType(t, campaign.BlockStarted{}, admit(state))
	state.LaunchConfig.Runtime.Secrets = []string{"VARIABLE_THAT_IS_NOT_SET"}
	assert.Equal(t, campaign.InfraBlocked, applyEvents(t, state, admit(state)).GetStatus())
	state.SearchConfig.Budget.GPUHours, state.ExecSeconds = 1, 3600
	assert.Equal(t, campaign.Paused, applyEvents(t, state, admit(state)).GetStatus())
}
