package campaign

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestConcurrentBlocksHaveOwnCheckoutsAndSealInAnyOrder(t *testing.T) {
	state := launchCampaign(t)
	state = applyEvents(t, state, makeBlock(state), makeBlock(state))
	assert.Equal(t, []Action{SuperviseBlock{1}, SuperviseBlock{3}}, PlanActions(state))
	var indexes []int
	for _, run := range state.Runs {
		indexes = append(indexes, run.CheckoutIndex)
	}
	assert.Equal(t, []int{0, 1, 2, 3}, indexes)

	complete := RunResult{Outcome: RunComplete}
	state = applyEvents(t, state, RunSealed{"r0003", complete}, RunSealed{"r0004", complete}, RunSealed{"r0001", complete})
	assert.Equal(t, []Action{SuperviseBlock{1}}, PlanActions(state))
	_, err := Apply(state, RunSealed{"r0001", complete}, time.Time{})
	assert.ErrorContains(t, err, "r0001 is not active")
}

func TestBlocksThatKeepBeingInterruptedHoldTheCampaign(t *testing.T) {
	for _, outcomes := range [][]RunOutcome{{RunComplete, RunInterrupted}, {RunInterrupted, RunSkipped}} {
		state := launchCampaign(t)
		for range maxConsecutiveFaults {
			require.Nil(t, state.Hold)
			state = applyEvents(t, state, makeBlock(state))
			for _, outcome := range outcomes {
				state = applyEvents(t, state, RunSealed{state.GetActiveRun().ID, RunResult{Outcome: outcome}})
			}
		}
		assert.Equal(t, InfraBlocked, state.GetStatus(), outcomes)
	}
}
