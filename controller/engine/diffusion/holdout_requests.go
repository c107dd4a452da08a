package diffusion

import (
	"math/rand/v2"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/engine"
)

// holdoutDrawer gives the templates of a final verification their prompts and seeds.
type holdoutDrawer struct {
	random    *rand.Rand
	config    campaign.LaunchConfig
	templates []campaign.Params
}

func (d holdoutDrawer) fillTemplate(position int, prompt string) campaign.Params {
	return campaign.Overlay(d.templates[position%len(d.templates)], campaign.Params{"prompt": campaign.JSON(prompt), "seed": campaign.JSON(d.random.Int32N(1 << 30))})
}

// drawScoredTrials varies the length of the prompts around that of the benchmark's, on which a gain may rightly depend.
// Every second prompt is one of the user's own, while there are any.
func (d holdoutDrawer) drawScoredTrials(sampling campaign.Sampling) (trials []engine.Trial) {
	ownPrompts, benchmarkPrompts := slices.Clone(d.config.HoldoutPrompts), d.config.Workload.ListPrompts()
	d.random.Shuffle(len(ownPrompts), func(i, j int) { ownPrompts[i], ownPrompts[j] = ownPrompts[j], ownPrompts[i] })
	for position := range sampling.RequestCount + sampling.ExtraCount {
		wordCount := len(strings.Fields(benchmarkPrompts[d.random.IntN(len(benchmarkPrompts))]))
		prompt := composePrompt(d.random, d.config.Workload.Traits.Modality, wordCount*[]int{2, 1, 4}[position%3]/2)
		if position%2 == 1 && position/2 < len(ownPrompts) {
			prompt = ownPrompts[position/2]
		}
		trial := newTrial(engine.Scored, position, d.fillTemplate(position, prompt))
		trial.IsOptional = position >= sampling.RequestCount
		trials = append(trials, trial)
	}
	return trials
}
