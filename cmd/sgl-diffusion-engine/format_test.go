package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"sgl-diffusion-engine/campaign"
)

func TestVerdictTextHasLatenciesScenariosAndMeasuredCosts(t *testing.T) {
	verdict := campaign.Verdict{
		Gain: 1.25, Speedup: 2, SpeedupLow: 1.9, SpeedupHigh: 2.1, BaselineSeconds: 8, Seconds: 4,
		Scenarios: []campaign.ScenarioResult{{Name: "832x480", Speedup: 1.5, SpeedupLow: 1.4, SpeedupHigh: 1.6, BaselineSeconds: 3, Seconds: 2}},
		Costs:     campaign.Costs{PeakMemoryBytes: campaign.CostPair{Baseline: 512 << 20, Candidate: 2 << 30}},
	}
	var output response
	output.appendSpeed(verdict)
	output.appendCosts(verdict.Costs)
	assert.Equal(t, `  speed:   2.00x (1.90 to 2.10) over the baseline; 1.25x over its parent
  latency: 8.000 s → 4.000 s per request
  scenario 832x480: 1.50x (1.40 to 1.60), 3.000 s → 2.000 s
  peak memory: 512.0 MiB → 2.00 GiB
`, output.text.String())
}
