package verifier

import (
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/floats"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/verifier/stats"
)

const (
	// targetRequestError is the standard error from request noise at which a block needs no further requests.
	targetRequestError = 0.01
	maxExtraCount      = 15
	// shortRequestCount is the length of a later block whose pairs are known to agree within maxShortBlockDeviation.
	shortRequestCount      = 2
	maxShortBlockDeviation = 0.02
)

// requireBenchmarkBlock requires the next block of c. The candidate starts the first, since a run that fails a gate needs
// no reference. The order follows the Thue-Morse sequence, A-B, B-A, B-A, A-B, which cancels a steady drift as alternation
// does, and has no period that a recurring load could match.
func (e *evaluation) requireBenchmarkBlock(c comparison, reason string) {
	sampling := campaign.Sampling{ExtraCount: e.chooseExtraCount(campaign.PromptCount)}
	if len(c.blocks) > 0 && len(e.weights) == 1 && e.countRequestsPerStartup() < campaign.PromptCount && math.Sqrt(c.blocks[0].computePairVariance()) < maxShortBlockDeviation {
		sampling = campaign.Sampling{RequestCount: shortRequestCount}
	}
	plans := []campaign.RunPlan{
		{Purpose: campaign.CandidateRun, Candidate: c.subjectID, Sampling: sampling},
		{Purpose: campaign.ReferenceRun, Candidate: c.referenceID, Sampling: sampling},
	}
	if bits.OnesCount(uint(len(c.blocks)))%2 == 1 {
		slices.Reverse(plans)
	}
	e.requireBlock(reason, plans...)
}

// requireHoldoutBlock requires a block on new holdout prompts. The subject always starts, so it has no output to copy.
func (e *evaluation) requireHoldoutBlock(c comparison, hasChecks bool, reason string) {
	config := e.state.LaunchConfig
	requestCount := config.Workload.CountHoldoutTemplates()
	if len(config.HoldoutPrompts) > 0 {
		requestCount *= 2 // the agent may know the user's own, so as many composed ones join them
	}
	subject := campaign.RunPlan{
		Purpose: campaign.FinalVerificationRun, Candidate: c.subjectID, PromptSet: e.state.GetAttempt().Number,
		Sampling: campaign.Sampling{RequestCount: requestCount, ExtraCount: e.chooseExtraCount(requestCount), HasChecks: hasChecks},
	}
	reference := subject
	reference.Candidate = c.referenceID
	e.requireBlock(reason, subject, reference)
}

// countRequestsPerStartup returns how many requests take as long as the rest of the control run did.
func (e *evaluation) countRequestsPerStartup() int {
	result := e.getControlBlock().subject.Result
	return int((result.WallSeconds - floats.Sum(result.Seconds)) / stats.Mean(result.Seconds))
}

// chooseExtraCount allows extra requests where the newest block was noisy, for at most the time that a start-up takes.
func (e *evaluation) chooseExtraCount(requestCount int) int {
	variance := e.getControlBlock().computePairVariance()
	if pairs := listRunPairs(e.state); len(pairs) > 0 {
		newest := pairs[len(pairs)-1]
		variance = max(variance, newBlock(e.state.LaunchConfig.Workload, newest.first, newest.second, true).computePairVariance())
	}
	neededCount := int(variance / (targetRequestError * targetRequestError))
	return max(0, min(maxExtraCount, neededCount-requestCount, e.countRequestsPerStartup()))
}

// HasEnoughPairs reports whether an interleaved block can do without its remaining optional requests.
func HasEnoughPairs(pairs stats.Pairs) bool {
	const minGainInErrors = 12
	return pairs.ComputeStandardError() < max(targetRequestError, math.Abs(pairs.ComputeLogRatio())/minGainInErrors)
}
