package verifier

import (
	"fmt"
	"math"
	"slices"

	"sgl-diffusion-engine/campaign"
)

// EvaluateCandidate returns the verdict of a candidate, or the next block that it needs.
// The cheapest gates come first, and no run is requested once one has failed.
func (v Verifier) EvaluateCandidate(state campaign.State, id campaign.CandidateID) (EvaluationResult, error) {
	e := v.newEvaluation(state)
	if err := e.evaluateCandidate(state.GetCandidate(id)); err != nil {
		return EvaluationResult{}, err
	}
	return e.buildResult(), nil
}

// ReevaluateCandidate applies the current search configuration to the runs that the candidate's verdict had. It requests no run.
func (v Verifier) ReevaluateCandidate(state campaign.State, id campaign.CandidateID) (campaign.Verdict, error) {
	candidate := state.GetCandidate(id)
	earlier := *candidate.Verdict
	state.Runs = state.Runs[:earlier.RunCount]
	state.EnvironmentVersion = state.Runs[len(state.Runs)-1].EnvironmentVersion
	e := v.newEvaluation(state)
	err := e.evaluateCandidate(candidate)
	hasOnlySpeedFindings := !slices.ContainsFunc(e.verdict.Findings, func(finding campaign.Finding) bool { return finding.Code != campaign.NoGain })
	switch {
	case earlier.Outcome.IsPassing() && hasOnlySpeedFindings:
		// Its runs satisfied the rules of their time, and an amendment does not change how speed is measured.
		e.verdict.Outcome, e.verdict.Findings = "", campaign.Findings{}
		copySpeed(&e.verdict, earlier)
	case !e.needsRun():
	case e.verdict.Gain == 0 || e.requiredBlock.Plans[0].Purpose == campaign.ProfileRun:
		e.verdict.Outcome = campaign.Inconclusive
		e.verdict.Findings.Add(campaign.NoGain, "the earlier limits ended its measurement before its speed was known. Measure it again.")
	}
	e.requiredBlock = nil
	return e.buildResult().Verdict, err
}

func copySpeed(to *campaign.Verdict, from campaign.Verdict) {
	to.Gain, to.GainLow, to.BlockCount, to.Noise = from.Gain, from.GainLow, from.BlockCount, from.Noise
	to.SpeedupLow, to.Speedup, to.SpeedupHigh, to.Scenarios = from.SpeedupLow, from.Speedup, from.SpeedupHigh, from.Scenarios
	to.BaselineSeconds, to.Seconds, to.StageSeconds = from.BaselineSeconds, from.Seconds, from.StageSeconds
}

func (e *evaluation) evaluateCandidate(candidate campaign.Candidate) error {
	change, err := e.Evidence.ReadChange(candidate)
	if err != nil {
		return err
	}
	e.verdict.Inputs[candidate.ID.String()] = candidate.ChangeDigest
	proposal := Proposal{e.Policy, e.state, candidate, change}
	e.verdict.Findings.Join(checkChange(proposal))
	if len(e.verdict.Findings) > 0 {
		return nil
	}

	inspected, err := e.inspectRuns(candidate.ID)
	if err != nil {
		return err
	}
	e.setInspection(inspected)
	e.verdict.Findings.Join(inspected.findings)
	if inspected.record == nil && len(inspected.findings) == 0 {
		return e.evaluateUnmeasured(proposal)
	}
	if inspected.record == nil {
		return nil
	}
	if err := e.scanAccessedFiles(candidate.ID, inspected.record); err != nil {
		return err
	}

	parentRuns := e.listTimedRuns(candidate.Parent, campaign.BenchmarkPrompts)
	if len(parentRuns) == 0 {
		e.requireBenchmarkBlock(e.findComparison(candidate.ID, candidate.Parent, false), "its parent has not run with the installed packages")
		return nil
	}
	parent, err := e.readRecord(parentRuns[0])
	if err != nil {
		return err
	}
	e.verdict.Findings.Join(checkEffect(proposal, inspected.record, parent))
	e.verdict.Seconds, e.verdict.StageSeconds = computeMeanTimes(inspected.record)
	if err := e.setCosts(inspected.record); err != nil {
		return err
	}
	e.evaluateGain(candidate)
	if e.needsRun() || len(e.verdict.Findings) > 0 {
		return nil
	}
	// A trace costs a run of its own, so only a candidate that has passed everything else gets one.
	return e.checkDeclaredKernels(candidate)
}

// evaluateUnmeasured handles a build without a complete or failed run: it was stopped early, or it needs its first run.
func (e *evaluation) evaluateUnmeasured(proposal Proposal) error {
	candidate := proposal.Candidate
	c := e.findComparison(candidate.ID, candidate.Parent, false)
	if b := e.findEarlyStop(candidate, c); b != nil {
		return e.rejectEarlyStop(proposal, *b)
	}
	reason := "this is its first block with its parent"
	if len(c.earlyStops) > 0 {
		reason = fmt.Sprintf("its first run was ended early at %.3fx, and this block sends every request", math.Exp(c.earlyStops[0].pairs.ComputeLogRatio()))
	}
	e.requireBenchmarkBlock(c, reason)
	return nil
}
