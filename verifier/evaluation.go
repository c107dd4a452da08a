package verifier

import (
	"fmt"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/verifier/stats"
)

// evaluation is the working state of one verdict.
type evaluation struct {
	Verifier
	state       campaign.State
	comparisons []comparison
	// weights are the shares of the scenarios.
	weights    []float64
	noiseCache map[comparisonKey]stats.Noise

	verdict       campaign.Verdict
	requiredBlock *campaign.BlockStarted
}

func (v Verifier) newEvaluation(state campaign.State) *evaluation {
	return &evaluation{
		Verifier: v, state: state, comparisons: groupBlocks(state), weights: listScenarioWeights(state.LaunchConfig.Workload), noiseCache: map[comparisonKey]stats.Noise{},
		verdict: campaign.Verdict{
			RulesVersion: v.GetRulesVersion(), SearchConfig: state.SearchConfig, RunCount: len(state.Runs), Findings: campaign.Findings{}, Inputs: map[string]string{},
		},
	}
}

func (e *evaluation) requireBlock(reason string, plans ...campaign.RunPlan) {
	e.requiredBlock = &campaign.BlockStarted{Plans: plans, Reason: reason}
}

func (e *evaluation) needsRun() bool { return e.requiredBlock != nil }

// listBuildRuns returns the runs of a candidate's build on promptSet, in the current environment version, that match.
func (e *evaluation) listBuildRuns(candidate campaign.CandidateID, promptSet campaign.PromptSetID, matches func(campaign.Run) bool) []campaign.Run {
	key := e.state.GetCandidate(candidate).Build.Key
	return e.state.ListRuns(func(run campaign.Run) bool {
		return run.Key == key && run.PromptSet == promptSet && run.EnvironmentVersion == e.state.EnvironmentVersion && matches(run)
	})
}

func (e *evaluation) listTimedRuns(candidate campaign.CandidateID, promptSet campaign.PromptSetID) []campaign.Run {
	return e.listBuildRuns(candidate, promptSet, campaign.Run.IsTimed)
}

// listStoppedRuns returns the failed runs of the candidate's exact tree. A crash may be the machine's fault, so any edit gets a new run.
func (e *evaluation) listStoppedRuns(candidate campaign.CandidateID, promptSet campaign.PromptSetID) []campaign.Run {
	tree := e.state.GetCandidate(candidate).Build.Tree
	return e.listBuildRuns(candidate, promptSet, func(run campaign.Run) bool {
		return run.HasOutcome(campaign.RunStopped) && run.IsCandidateUnderTest() && run.Purpose != campaign.ProfileRun &&
			e.state.GetCandidate(run.Candidate).Build.Tree == tree
	})
}

// readRecord returns a run's evidence, and lists it among the verdict's inputs.
func (e *evaluation) readRecord(run campaign.Run) (*evidence.Record, error) {
	e.verdict.Inputs[run.ID] = run.Result.Digest
	return e.Evidence.ReadRecord(run.ID, run.Result.Digest)
}

// loadCriteria returns the criteria for the runs of candidate on the benchmark prompts, with their records.
func (e *evaluation) loadCriteria(candidate campaign.CandidateID) (criteria RunCriteria, err error) {
	criteria = NewRunCriteria(e.state, candidate)
	reference := e.state.FindFirstCompleteRun(campaign.RunPlan{Purpose: campaign.BaselineRun})
	control := e.state.FindFirstCompleteRun(campaign.RunPlan{Purpose: campaign.ControlRun})
	if reference == nil || control == nil {
		return criteria, fmt.Errorf("environment version %d has no complete baseline and control run", e.state.EnvironmentVersion)
	}
	if criteria.Reference, err = e.readRecord(*reference); err != nil {
		return criteria, err
	}
	criteria.Control, err = e.readRecord(*control)
	return criteria, err
}

// setResult sets the speed-up over the baseline, and scales the verdict's times to agree with it.
func (e *evaluation) setResult(speedup result) {
	verdict := &e.verdict
	verdict.StageSeconds = campaign.ScaleStages(verdict.StageSeconds, verdict.Seconds, speedup.seconds)
	for stage, seconds := range verdict.StageSeconds {
		verdict.StageSeconds[stage] = stats.Round(seconds)
	}
	verdict.SpeedupLow, verdict.Speedup, verdict.SpeedupHigh = speedup.Low, speedup.Ratio, speedup.High
	verdict.BaselineSeconds, verdict.Seconds = stats.Round(speedup.seconds*speedup.Ratio), speedup.seconds
	for i, scenario := range speedup.scenarios {
		verdict.Scenarios = append(verdict.Scenarios, campaign.ScenarioResult{
			Name: e.state.LaunchConfig.Workload.Scenarios[i].Name, Speedup: scenario.Ratio, SpeedupLow: scenario.Low, SpeedupHigh: scenario.High,
			BaselineSeconds: stats.Round(scenario.seconds * scenario.Ratio), Seconds: scenario.seconds,
		})
	}
}

func (e *evaluation) buildResult() EvaluationResult {
	if e.needsRun() {
		return EvaluationResult{RequiredBlock: e.requiredBlock}
	}
	switch verdict := &e.verdict; {
	case verdict.Outcome != "":
	case len(verdict.Findings) > 0:
		verdict.Outcome = campaign.Rejected
	case verdict.QualityClass == campaign.Exact:
		verdict.Outcome = campaign.Verified
	default:
		verdict.Outcome = campaign.NeedsReview
	}
	return EvaluationResult{Verdict: e.verdict}
}
