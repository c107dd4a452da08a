package verifier_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
)

func TestAGainThatDiffersByPromptKeepsItsMean(t *testing.T) {
	for _, interleaves := range []bool{false, true} {
		w := newSimulatedCampaign(t, machine{noise: 0.003, interleaves: interleaves}, 1, 100)
		w.promptSpeeds = []float64{1, 1, 1, 2, 2}
		verdict := w.submit("cache", 1)
		require.True(t, verdict.Outcome.IsPassing(), "%s", verdict.Findings)
		assert.InDelta(t, 510/406.5, verdict.Gain, 0.02)
	}
}

func TestExtraRequestsCannotSupplyAGain(t *testing.T) {
	w := newSimulatedCampaign(t, machine{noise: 0.08, interleaves: true}, 1, 100)
	extraCount := 0
	w.tamper = func(run *evidence.Record) {
		for i := range run.Extras {
			run.Extras[i].Seconds /= 10
			extraCount++
		}
	}
	assert.False(t, w.submit("no-op", 1).Outcome.IsPassing())
	assert.Positive(t, extraCount)
}

func TestARefusalCausedByTheMachineIsNotPermanent(t *testing.T) {
	w := newSimulatedCampaign(t, machine{noise: 0.005}, 1, 100)
	// A load that comes and goes with the candidate's run cannot be told from a slow candidate.
	require.True(t, w.submit("gain", 1.25/2).Findings.Has(campaign.NoGain))
	verdict := w.submit("gain", 1.25)
	require.True(t, verdict.Outcome.IsPassing(), "%s", verdict.Findings)
	assert.InDelta(t, 1.25, verdict.Gain, 0.03)
}
