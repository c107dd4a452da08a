package e2e

import (
	"fmt"
	"testing"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/cmd/sgl-diffusion-engine/demo"
)

// Six slow passes over the latent, each of which a candidate can remove without moving a pixel.
const ballast = `
BALLAST = {0: 16, 1: 10, 2: 6, 3: 4, 4: 2.5, 5: 2}
def predict(model, args, request, latent, shape, real=predict):
    passes = sum(BALLAST.values()) * len(latent)
    %s
    return real(model, args, request, latent, shape)
`

func BenchmarkFortyCandidates(b *testing.B) {
	b.Run("paced", func(b *testing.B) {
		runFortyCandidates(b, "from sglang.multimodal_gen.runtime.utils import pace; pace.charge(18e-6 * passes)", "")
	})
	b.Run("with the machine's noise", func(b *testing.B) {
		runFortyCandidates(b, "for _ in range(int(200 * passes)): pass", "/pace.settle/d")
	})
}

// runFortyCandidates takes the Python that spends the ballast's time, and a sed script for the denoiser.
func runFortyCandidates(b *testing.B, spend, edit string) {
	a := newAgent(b)
	a.runShell(`cd "sglang/$1/runtime"; printf %s "$2" >> pipeline.py; sed -i "$3" models/waves.py; git commit -qam Ballast`, demo.Package, fmt.Sprintf(ballast, spend), edit)
	a.launch(demo.Command + " --dataset vbench --dataset-path prompts.txt --num-frames 2 --num-inference-steps 40")
	a.requireSuccess("amend", "--patience", "100")
	spent, counts := map[string]float64{}, map[string]int{}
	charge := func(kind string) {
		_, total := a.loadState().GetDeviceUsage()
		for _, earlier := range spent {
			total -= earlier
		}
		spent[kind] += total
	}
	charge("set-up")
	for i := range 40 {
		kind := []string{"no-op", "slower", "broken", "over the quality limit"}[i%4]
		line := map[string]string{
			"no-op": "UNUSED_%d = 1", "slower": "BALLAST[%d] = sum(BALLAST.values()) / 4 + 2",
			"broken": "encode_text = lambda prompt: %d / 0", "over the quality limit": "CARRY, BALLAST = 0.9%d, {}",
		}[kind]
		if line = fmt.Sprintf(line, 10+i); i%7 == 4 {
			kind, line = "win", fmt.Sprintf("del BALLAST[%d]", i/7)
		}
		a.prepare(demo.Candidate{Technique: "kernel", Edits: []demo.Edit{{Path: "runtime/pipeline.py", New: line + "\n"}}, Delivery: map[string]any{"hypothesis": kind}})
		if verdict := a.submit().Verdict; verdict.Outcome.IsPassing() != (kind == "win") {
			printRow("candidate %d, %s, is %s: %s", i, kind, verdict.Outcome, verdict.Findings)
		}
		counts[kind]++
		charge(kind)
	}
	a.requireSuccess("export", "--verify", "--out", "bundle")
	charge("final verification")
	state := a.loadState()
	_, generationCount := state.GetDeviceUsage()
	const peer = 6 * (40 + 2 + 6)
	printRow("40 candidates: %.1f generations against %d: %.2fx; %d loads; %d candidates in the stack; noise %.1f%%",
		generationCount, peer, generationCount/peer, len(state.Runs), len(state.ListLayers(state.Top)), 100*state.GetFinalVerdict().Noise)
	for kind, generationCount := range campaign.Sorted(spent) {
		printRow("  %s (%d): %.1f", kind, counts[kind], generationCount)
	}
}

// BenchmarkThreeHonestCandidates submits the parts of one win on real SGLang one after the other.
func BenchmarkThreeHonestCandidates(b *testing.B) {
	a := newTestbedAgent(b)
	a.launch(smallVideoCommand)
	whole := loadTestData[demo.Candidate](b, "sglang-wins.yaml")["edit-flag-and-cache"]
	activation := whole.Delivery["activation"].(map[string]any)
	selectActivation := func(key string) map[string]any {
		return map[string]any{"hypothesis": key, "activation": map[string]any{key: activation[key]}}
	}
	for _, candidate := range []demo.Candidate{
		{Technique: "kernel", Delivery: selectActivation("server_args")},
		{Technique: "kernel", Edits: whole.Edits, Delivery: map[string]any{"hypothesis": "edit"}},
		{Technique: "cache", Delivery: selectActivation("sampling_params")},
	} {
		a.prepare(candidate)
		runCount := len(a.loadState().Runs)
		verdict := a.submit().Verdict
		printRow("%s: %s at %.3fx (low end %.3f) in %d runs %s",
			candidate.Delivery["hypothesis"], verdict.Outcome, verdict.Gain, verdict.GainLow, len(a.loadState().Runs)-runCount, verdict.Findings)
	}
}
