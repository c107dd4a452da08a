package diffusion

import (
	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/evidence/trace"
	"sgl-diffusion-engine/verifier/stats"
)

// SummarizeStages scales the denoising from the traced steps to those of a scored request.
func (Policy) SummarizeStages(state campaign.State, run *evidence.Record) map[string]campaign.StageProfile {
	traced := run.Scored[0]
	stepRatio := state.LaunchConfig.Workload.Requests[0].Number("num_inference_steps") / max(1, traced.Request.Number("num_inference_steps"))
	if traced.Steps > 0 && state.Observed.StepCount > 0 {
		// A distilled schedule runs its own number of steps, whatever the request says.
		stepRatio = float64(state.Observed.StepCount) / float64(traced.Steps)
	}
	stages := map[string]campaign.StageProfile{}
	for _, stage := range run.Profile.Stages {
		stages[campaign.GetStageKey(stage.Name)] = summarizeStage(stage, float64(run.Profile.Ranks), max(1, stepRatio))
	}
	return stages
}

func summarizeStage(stage trace.Stage, rankCount, stepRatio float64) campaign.StageProfile {
	// Ranks share the denoising, and may each repeat all of another stage.
	summary, scale := campaign.StageProfile{Shares: map[string]float64{}, FLOPs: stage.FLOPs / rankCount}, 1.0
	if campaign.GetStageRole(stage.Name) == "denoise" {
		summary.FLOPs, scale = stage.FLOPs*stepRatio, stepRatio
	}
	var total float64
	for _, time := range campaign.Sorted(stage.Classes) {
		total += time
	}
	for class, time := range stage.Classes {
		if time > 0 {
			summary.Shares[class] = stats.Round(time / total)
		}
	}
	summary.BusySeconds = stats.Round((total - stage.Classes[trace.Idle]) / rankCount * scale / 1e6)
	return summary
}
