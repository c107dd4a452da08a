package verifier

import (
	"maps"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/catalog"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/verifier/stats"
)

// SummarizeBaseline summarizes the baseline and control runs, with the notices that the user needs about them.
func (v Verifier) SummarizeBaseline(state campaign.State) (baselined campaign.Baselined, err error) {
	e := v.newEvaluation(state)
	criteria, err := e.loadCriteria(campaign.Base)
	if err != nil {
		return baselined, err
	}
	first, control := criteria.Reference, criteria.Control
	baselined.Seconds, baselined.StageSeconds = computeMeanTimes(first, control)
	// No verdict uses this first estimate, since a drift between the two runs counts in it.
	controlBlock := e.getControlBlock()
	baselined.Noise = stats.Round(e.learnNoise(comparisonKey{}).Infer(append(observeBlocks([]block{controlBlock}, e.weights), stats.Observation{})).GetMeanNoise())
	baselined.RulesVersion = v.GetRulesVersion()
	if devices := first.GPU.Devices; len(devices) > 0 {
		baselined.Sheet = catalog.FindDeviceSheet(devices[0].Name, devices[0].Capability)
	}
	if state.EnvironmentVersion > 0 {
		baselined.AddNotice("The installed packages changed, so the baseline was measured again, in %s and %s.", first.Run, control.Run)
	}
	stages := slices.Sorted(maps.Keys(baselined.StageSeconds))
	for _, stage := range state.LaunchConfig.OutOfScopeStages {
		if !slices.ContainsFunc(stages, campaign.MatchStage(stage)) {
			baselined.AddNotice("out_of_scope_stages names %q, which is none of this pipeline's stages %v.", stage, stages)
		}
	}
	for _, slowdown := range first.GPU.ListSlowdowns() {
		baselined.AddNotice("The baseline ran under a %s, so runs are not repeated for it. Its times may be too slow.", slowdown)
	}
	err = v.Policy.DescribeBaseline(state, criteria, &baselined)
	return baselined, err
}

// computeMeanTimes returns the seconds per scored request, in all and for each stage.
func computeMeanTimes(runs ...*evidence.Record) (seconds float64, stages map[string]float64) {
	stages = map[string]float64{}
	for _, run := range runs {
		weight := 1 / float64(len(runs)*len(run.Scored))
		for _, measurement := range run.Scored {
			seconds = stats.Round(seconds + weight*measurement.Seconds)
			for stage, time := range measurement.StageSeconds {
				// The engine also times the transfers between its processes, under dotted names.
				if !strings.Contains(stage, ".") {
					stages[stage] = stats.Round(stages[stage] + weight*time)
				}
			}
		}
	}
	return seconds, stages
}
