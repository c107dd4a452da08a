package progress

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"

	"sgl-diffusion-engine/campaign"
)

// makeVerifiedState has one layer at 2x, whose final verification passed at holdoutSpeedup.
func makeVerifiedState(holdoutSpeedup float64) campaign.State {
	state := makeStateWithQueue()
	state.Phase, state.MergeQueue, state.Candidates = campaign.AwaitingAgent, nil, state.Candidates[:1]
	state.SearchConfig.Target, state.Candidates[0].Submitted = 9, true
	state.Candidates[0].Verdict = &campaign.Verdict{Outcome: campaign.Verified, Run: "r0004", Gain: 2.4, Speedup: 2, SpeedupLow: 1.9, SpeedupHigh: 2.1, Seconds: 1}
	holdout := campaign.Verdict{Outcome: campaign.Verified, Speedup: holdoutSpeedup, SpeedupLow: holdoutSpeedup - 0.1, SpeedupHigh: holdoutSpeedup + 0.1, Seconds: 2}
	state.Attempts = []campaign.Attempt{{Top: 1, Verdict: &holdout}}
	return state
}

func TestASingleLayerHasTheStackFigureInEveryView(t *testing.T) {
	for holdoutSpeedup, expected := range map[float64][]string{1.95: {"2.00x", "2.000 s → 1.000 s"}, 1.5: {"1.50x", "3.000 s → 2.000 s"}} {
		state := makeVerifiedState(holdoutSpeedup)
		speedups := regexp.MustCompile(`\d\.\d+x`).FindAllString(BuildProgress(state).Render(false)+FormatSummary(state), -1)
		assert.Equal(t, []string{"9.00x", expected[0]}, campaign.ListDistinct(speedups), "the target and one speed-up")
		assert.Contains(t, FormatSummary(state), expected[1])
		verdict := GetDisplayedVerdict(state, 1)
		assert.Equal(t, expected[0], FormatSpeedup(verdict.Gain))
		assert.Equal(t, expected[1], FormatLatencies(verdict.BaselineSeconds, verdict.Seconds))
		assert.InDelta(t, 2.4, state.Candidates[0].Verdict.Gain, 0, "the stored verdict is not modified")
	}
}

func TestAMergedLayerHasItsGainInTheStack(t *testing.T) {
	state := makeVerifiedState(2)
	accepted := campaign.Candidate{ID: 2, Verdict: &campaign.Verdict{Gain: 1.8, Speedup: 1.8}}
	merged := campaign.Candidate{ID: 3, Parent: 1, Merges: 2, Verdict: &campaign.Verdict{Gain: 1.5, Speedup: 3}}
	state.Top, state.Candidates = 3, append(state.Candidates, accepted, merged)
	members := BuildStack(state).Members
	assert.Equal(t, []float64{2, 1.5}, []float64{members[0].Gain, members[1].Gain})
}

func TestFinalVerificationClaimsOnlyTheChecksThatRan(t *testing.T) {
	state := makeVerifiedState(2)
	assert.NotContains(t, DescribeFinalVerification(state), "checks")
	state.Attempts[0].Verdict.Checks = []string{"long prompt", "other shape"}
	assert.Contains(t, DescribeFinalVerification(state), "with these checks: long prompt, other shape")
}

func TestScopeAndViewListEveryShape(t *testing.T) {
	state := makeVerifiedState(2)
	workload := &state.LaunchConfig.Workload
	workload.Scenarios, workload.Requests = make([]campaign.Scenario, 2), nil
	for seed, width := range []int{832, 480, 832} {
		workload.Requests = append(workload.Requests, campaign.Params{"width": campaign.JSON(width), "seed": campaign.JSON(seed)})
	}
	facts := ListScopeFacts(state)
	assert.Regexp(t, `^width 832, [^;]*seed 0 or 2; width 480, [^;]*seed 1$`, facts[4].Value)
	assert.Contains(t, facts[6].Value, "weighted geometric mean of the latencies of 2 scenarios")
	state.Candidates[0].Verdict.Scenarios = []campaign.ScenarioResult{{Name: "832x480", Speedup: 1.025, BaselineSeconds: 0.041, Seconds: 0.04}}
	assert.Contains(t, BuildProgress(state).Render(false), "scenario    832x480: 1.025x, 0.04100s -> 0.04000s\n")
}
