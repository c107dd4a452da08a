package progress

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
)

// makeStateWithQueue has one stack member and two accepted candidates that await their merge.
func makeStateWithQueue() campaign.State {
	state := campaign.State{Phase: campaign.Integrating, SearchConfig: campaign.NewDefaultSearchConfig(), Baseline: &campaign.Baseline{}, Top: 1, MergeQueue: []campaign.CandidateID{2, 3}}
	state.LaunchConfig.Workload.Requests = []campaign.Params{{"width": campaign.JSON(1280), "height": campaign.JSON(720)}}
	state.LaunchConfig.Runtime.Platform = "cpu"
	for index, run := range []string{"r0004", "r0005", "r0006"} {
		verdict := &campaign.Verdict{Outcome: campaign.Verified, Run: run, Seconds: 1}
		state.Candidates = append(state.Candidates, campaign.Candidate{ID: campaign.CandidateID(index + 1), Technique: campaign.Kernel, Verdict: verdict})
	}
	return state
}

func TestAWinThatAwaitsItsMergeIsLeftOutWithACommand(t *testing.T) {
	state := makeStateWithQueue()
	requireReasons := func(first, second string) {
		t.Helper()
		pending := BuildStack(state).ListPendingMerges()
		require.Len(t, pending, 2)
		assert.Contains(t, pending[0].Reason, first)
		assert.Contains(t, pending[1].Reason, second)
	}
	requireReasons("run: wait", "run: wait")
	state.Hold = &campaign.Hold{Status: campaign.Paused, IsRequested: true}
	requireReasons("PAUSED; run: resume", "PAUSED; run: resume")
	merge := campaign.Candidate{ID: 4, Parent: 1, Merges: 2, Verdict: &campaign.Verdict{Outcome: campaign.NeedsReview, Run: "r0007"}}
	state.Candidates, state.Merging, state.Hold, state.Phase = append(state.Candidates, merge), 4, nil, campaign.AwaitingAgent
	requireReasons("needs a review; run: review --run r0007", "queued behind a review; run: review --run r0007")
	assert.Contains(t, FormatSummary(state), "r0006 is NOT IN THE PATCH")
}

func TestScopeHasTheObservedOutputSizes(t *testing.T) {
	state := makeStateWithQueue()
	assert.Contains(t, ListScopeFacts(state)[4].Value, "width 1280, height 720")
	assert.Equal(t, "Server flags", ListScopeFacts(state)[5].Name)
	landscape, portrait := campaign.OutputSize{Width: 832, Height: 480, FrameCount: 9}, campaign.OutputSize{Width: 480, Height: 832, FrameCount: 9}
	state.Observed.OutputSizes = []campaign.OutputSize{landscape, portrait, landscape}
	assert.Contains(t, ListScopeFacts(state)[4].Value, "width 832, height 480")
	assert.Equal(t, Fact{"Output sizes", "832 × 480 (9 frames), 480 × 832 (9 frames)"}, ListScopeFacts(state)[5])
}

func TestNextSkipsRuledOutTechniquesAndOffersTheReport(t *testing.T) {
	state := makeStateWithQueue()
	state.Phase, state.MergeQueue = campaign.AwaitingAgent, nil
	next := BuildPosition(state).Next
	verbs := map[string][]string{}
	for _, command := range next[:len(next)-2] {
		verbs[command[2]] = append(verbs[command[2]], command[0])
	}
	assert.Equal(t, []string{"claim"}, verbs["kernel"])
	assert.Equal(t, []string{"skip"}, verbs["quantization"], "all of its methods need a GPU")
	assert.Equal(t, [][]string{{"export", "--out", "<directory>"}, {"report"}}, next[len(next)-2:])
}
