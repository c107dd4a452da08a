package progress

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sgl-diffusion-engine/campaign"
)

func TestView(t *testing.T) {
	p := Progress{
		Model: "Wan\x1b[2J", Machine: "gpu-host", Platform: "cuda", Status: campaign.AwaitingAgent, Epoch: 4, ElapsedSeconds: 22449,
		Target: 2, StackSpeedup: 1.68, BaselineSeconds: 128.4, StackSeconds: 128.4 / 1.68, Search: Search{4, 12},
		Techniques: []campaign.TechniqueStatus{
			{Technique: campaign.Kernel, State: "integrated", Gate: "passed", Rounds: 2, BestGain: 1.27},
			{Technique: campaign.Quantization, State: "unsupported", Gate: "pending"},
		},
		GPUSeconds: 13000, BudgetHours: 40, NextRunSeconds: 450, Ceiling: ExactReach{Estimate: 1.4},
		ActiveRun: &RunProgress{
			Run: "r0009", Purpose: campaign.CandidateRun, Request: 2, Requests: 5, Step: 17, Steps: 40, SecondsLeft: 273,
			Prompt: "竹林\n" + strings.Repeat("里", 50),
		},
		Current: "awaiting the root agent's next claim or skip",
	}
	assert.Equal(t, `Wan�[2J · gpu-host · TARGET 2.00x

performance [██████████████░░░░░░] 1.68x / 2.00x
search      [███████░░░░░░░░░░░░░] 4 / 12 rounds
phase       AWAITING_AGENT · epoch 4 · elapsed 06:14:09
latency     128.4000s baseline -> 76.4286s integrated
cost        3.61 of 40 GPU hours · a run costs about 7m30s
ceiling     about 1.40x from removing overhead alone
tokens      unavailable
run         r0009 candidate · prompt 2/5 · step 17/40 · about 4m33s left
            竹林 里里里里里里里里里里里里里里里里里里里里里里里里里里里里里里里…

technique          state        gate          rounds  isolated e2e
kernel             integrated   passed             2         1.27x
quantization       unsupported  pending            0             -
------------------------------------------------------------------
integrated stack                                             1.68x

current: awaiting the root agent's next claim or skip
`, p.Render(false))
}
