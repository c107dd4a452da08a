package controller

import (
	"math"
	"slices"
	"time"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/engine/engines"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/progress"
)

// DescribeActiveRun returns the progress of the active run, or returns nil.
func (c Campaign) DescribeActiveRun(state campaign.State) *progress.RunProgress {
	run := c.FindExecutingRun(state)
	if run == nil {
		return nil
	}
	status, workload := c.GetRunHandle(run.ID).ReadStatus(), state.LaunchConfig.Workload
	result := &progress.RunProgress{Run: run.ID, Purpose: run.Purpose, Stage: string(status.Stage)}
	elapsed := time.Since(status.At).Seconds()
	if status.Stage != evidence.Scoring {
		if runSeconds := state.EstimateNextRunSeconds() / state.CountDevices(); status.Stage != "" {
			result.SecondsLeft = math.Round(max(0, runSeconds-status.Seconds-elapsed))
		}
		return result
	}
	result.Request, result.Requests = min(status.ScoredCount+1, status.PlannedCount), status.PlannedCount
	result.Step, result.Steps = engines.Get(workload.Kind).CountCompletedSteps(c.GetRunHandle(run.ID).ReadLogTail(status)), status.StepCount
	if run.PromptSet == campaign.BenchmarkPrompts {
		result.Prompt = workload.ListPrompts()[result.Request-1] // holdout prompts are not shown
	}
	requestSeconds := status.RequestSeconds
	if requestSeconds == 0 && result.Step > 0 {
		requestSeconds = elapsed / float64(result.Step) * float64(result.Steps)
	}
	result.SecondsLeft = math.Round(max(0, requestSeconds-elapsed) + requestSeconds*float64(result.Requests-result.Request))
	return result
}

// FindExecutingRun returns the active run that its shim has worked on last, or nil if no run is active.
// A cluster job's runs all stay active until it ends.
func (c Campaign) FindExecutingRun(state campaign.State) *campaign.Run {
	runs := state.ListRuns(campaign.Run.IsActive)
	if len(runs) == 0 {
		return nil
	}
	first, last := c.GetRunHandle(runs[0].ID), c.GetRunHandle(runs[len(runs)-1].ID)
	if first.IsSealed() || !last.IsSealed() && last.ReadStatus().At.After(first.ReadStatus().At) {
		return &runs[len(runs)-1]
	}
	return &runs[0]
}

// FindNewestLoggedRun returns the executing run, or else the newest run that a shim has worked on. state must have a run.
func (c Campaign) FindNewestLoggedRun(state campaign.State) campaign.Run {
	if run := c.FindExecutingRun(state); run != nil {
		return *run
	}
	block := state.ListBlockRuns(state.Runs[len(state.Runs)-1].Block)
	index := slices.IndexFunc(block, func(run campaign.Run) bool {
		return !run.HasOutcome(campaign.RunComplete) && !run.HasOutcome(campaign.RunSkipped)
	})
	if index < 0 {
		index = max(0, slices.IndexFunc(block, func(run campaign.Run) bool { return run.IsCandidateUnderTest() }))
	}
	return block[index]
}
