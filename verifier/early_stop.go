package verifier

import (
	"math"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/verifier/stats"
)

// EarlyStopThreshold is the speed that a candidate's first run must have to continue.
type EarlyStopThreshold struct {
	// MinGain is the gain under which a complete block would be rejected.
	MinGain float64 `json:"min_gain"`
	// ParentSeconds are those of the parent's previous run, on Allocation. They stand in while the parent has yet to run.
	ParentSeconds []float64 `json:"parent_seconds"`
	Allocation    string    `json:"allocation"`
}

const (
	// lossyThresholdFactor lowers the threshold of lossy work, which may gain nothing on some prompts and much on others.
	lossyThresholdFactor = 0.9
	// earlyStopErrorCount is how many standard errors the gain so far must lie under the threshold.
	earlyStopErrorCount = 3
)

// ComputeEarlyStop returns the threshold for run, or nil if it must continue to its end.
func (v Verifier) ComputeEarlyStop(state campaign.State, run campaign.Run) *EarlyStopThreshold {
	if run.Purpose != campaign.CandidateRun {
		return nil
	}
	e, candidate := v.newEvaluation(state), state.GetCandidate(run.Candidate)
	c, earlier := e.findComparison(candidate.ID, candidate.Parent, false), e.findEarlierRun(candidate.Parent, run.Block)
	// A profile requires that all outputs have passed, and the first requests say nothing about other scenarios.
	if len(c.blocks)+len(c.earlyStops) > 0 || earlier == nil || candidate.Merges.IsSet() || candidate.Profiled || len(e.weights) > 1 {
		return nil
	}
	return &EarlyStopThreshold{e.computeEarlyStopGain(candidate, c), earlier.Result.Seconds, earlier.Result.Allocation}
}

func (e *evaluation) computeEarlyStopGain(candidate campaign.Candidate, c comparison) float64 {
	gain := minGain * math.Exp(-math.Sqrt2*e.learnNoise(c.key).GetMean())
	ownChange := RunCriteria{Build: campaign.Build{Activation: candidate.Delivery.Activation}, Techniques: []campaign.Technique{candidate.Technique}}
	if e.Policy.IsApproximate(ownChange) {
		gain = min(1, gain) * lossyThresholdFactor
	}
	return stats.Round(gain)
}

func isTooSlow(pairs stats.Pairs, minGain float64) bool {
	return len(pairs.Subject) > 1 && pairs.ComputeLogRatio()+earlyStopErrorCount*pairs.ComputeStandardError() < math.Log(minGain)
}

// ShouldStopEarly reports whether a run that has requests left is too slow to pass. parentSeconds are those of the
// other run of an interleaved block. A run whose clocks disagree continues, so that it gets the finding clock_mismatch.
func (c RunCriteria) ShouldStopEarly(run *evidence.Record, parentSeconds []float64) bool {
	result := run.GetResult("")
	if c.EarlyStop == nil || len(run.Scored) >= run.PlannedCount || len(listClockMismatches(c, run)) > 0 {
		return false
	}
	if !run.IsInterleaved && result.Allocation == c.EarlyStop.Allocation {
		parentSeconds = c.EarlyStop.ParentSeconds
	}
	return isTooSlow(stats.NewPairs(result.Seconds, parentSeconds), c.EarlyStop.MinGain)
}

// findEarlyStop returns the block that ended this candidate early, if the parent's run in it confirms that the machine is not the cause.
// A later candidate of the same build gets a complete block, so the refusal is not permanent.
func (e *evaluation) findEarlyStop(candidate campaign.Candidate, c comparison) *block {
	for _, b := range c.earlyStops {
		if b.subject.Candidate == candidate.ID && math.Exp(b.pairs.ComputeLogRatio())*e.computeMachineChange([]block{b}) < e.computeEarlyStopGain(candidate, c) {
			return &b
		}
	}
	return nil
}

func (e *evaluation) rejectEarlyStop(proposal Proposal, b block) error {
	candidate := proposal.Candidate
	record, err := e.readRecord(b.subject)
	if err != nil {
		return err
	}
	parent, err := e.readRecord(b.reference)
	if err != nil {
		return err
	}
	criteria, err := e.loadCriteria(candidate.ID)
	if err != nil {
		return err
	}
	_, findings := e.checkOutputs(candidate.ID, criteria, record)
	verdict := &e.verdict
	verdict.Run, verdict.Noise = b.subject.ID, stats.Round(e.learnNoise(comparisonKey{}).GetMean())
	verdict.Findings.Join(findings)
	verdict.Findings.Join(checkEffect(proposal, record, parent))
	verdict.Findings.Add(campaign.NoGain, "its run was ended after %d requests, on which its speed-up over its parent is %.3fx. "+
		"Try another method, or combine it with a larger change. If it gains only on the later prompts, measure it again to run them all.",
		len(record.Scored), math.Exp(b.pairs.ComputeLogRatio()))
	return nil
}
