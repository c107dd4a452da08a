package diffusion

import (
	"fmt"
	"math/rand/v2"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/engine"
)

func newTrial(role engine.Role, index int, request campaign.Params) engine.Trial {
	prefixes := map[engine.Role]string{engine.Warmup: "warm-up", engine.Scored: "prompt", engine.Extra: "prompt", engine.Unscored: "check"}
	return engine.Trial{Name: fmt.Sprintf("%s-%d", prefixes[role], index+1), Request: request, Role: role, StepCount: int(request.Number("num_inference_steps"))}
}

func (s *session) ListWarmups() (trials []engine.Trial) {
	for i, request := range s.untimed.Warmups {
		trials = append(trials, newTrial(engine.Warmup, i, request))
	}
	return trials
}

func (s *session) PlanTrials() ([]engine.Trial, error) {
	if s.spec.Run.PromptSet == campaign.BenchmarkPrompts {
		return planBenchmarkTrials(s.scored, s.spec.Run.Sampling), nil
	}
	// The seed comes from the operating system, so the workload cannot derive it.
	drawer := holdoutDrawer{random: rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())), config: s.spec.Config, templates: s.spec.Requests}
	trials := drawer.drawScoredTrials(s.spec.Run.Sampling)
	if !s.spec.Run.Sampling.HasChecks {
		return trials, nil
	}
	checks, err := drawer.drawChecks(chooseWarmupOptions(s.spec), findTokenLimit(s.settings), s.images)
	return append(trials, checks...), err
}

// planBenchmarkTrials gives each extra request a prompt of its own, so that no cache of outputs can answer it.
func planBenchmarkTrials(requests []campaign.Params, sampling campaign.Sampling) (trials []engine.Trial) {
	for position, request := range requests {
		if sampling.RequestCount == 0 || position < sampling.RequestCount {
			trials = append(trials, newTrial(engine.Scored, position, request))
		}
	}
	for position := len(requests); position < len(requests)+sampling.ExtraCount; position++ {
		request := requests[position%len(requests)]
		prompt := fmt.Sprintf("%s, take %d", request.Text("prompt"), position/len(requests)+1)
		trial := newTrial(engine.Extra, position, withValue(request, "prompt", prompt))
		trial.IsOptional = true
		trials = append(trials, trial)
	}
	return trials
}
