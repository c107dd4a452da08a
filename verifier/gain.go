package verifier

import (
	"fmt"
	"math"
	"slices"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/verifier/stats"
)

const (
	minGain = 1.015
	// minBayesFactor is high because an agent may try twenty no-ops. A merge only has to keep a gain that was already shown.
	minBayesFactor, minMergeBayesFactor = 400, 3
	// maxBlockCount is the number of blocks after which a comparison is decided as it stands.
	maxBlockCount = 18
	// detectableGainInNoises is about the smallest gain that maxBlockCount blocks can show, in units of the process noise.
	detectableGainInNoises = 1.8
	// minContinueProbability is the probability of such a gain under which further blocks are not worth their time.
	minContinueProbability = 0.14
	// robustBlockCount blocks outvote one that a change of the machine's speed fell into.
	robustBlockCount = 3
	// unsteadyBlockCount blocks are needed for a gain that is not twice the machine's own changes, since a few agree by chance.
	unsteadyBlockCount = 7
	// maxMachineSpeedup is the largest step of the machine's speed that a verdict has to survive.
	maxMachineSpeedup = 1 / 0.7
	// maxTargetBlockCount bounds the blocks that narrow an interval which straddles the target.
	maxTargetBlockCount = 5
)

// evaluateGain decides whether candidate is faster than its parent, or requires the block that would tell.
func (e *evaluation) evaluateGain(candidate campaign.Candidate) {
	c := e.findComparison(candidate.ID, candidate.Parent, false)
	verdict := &e.verdict
	hasFindings := len(verdict.Findings) > 0
	if len(c.blocks) == 0 {
		if !hasFindings {
			e.requireBenchmarkBlock(c, "it has no complete block with its parent")
		}
		return
	}
	gain := e.estimateResult(c)
	isAccepted := e.isGainShown(c, gain.posterior, gain.Interval, candidate.Merges.IsSet())
	if reason := e.explainNextBlock(c, gain, isAccepted); reason != "" && !hasFindings {
		e.requireBenchmarkBlock(c, fmt.Sprintf("its gain is %s, and %s", formatEstimate(gain.Interval, len(c.blocks)), reason))
		return
	}
	verdict.GainLow, verdict.Gain, verdict.BlockCount, verdict.Noise = gain.Low, gain.Ratio, len(c.blocks), stats.Round(gain.posterior.GetMeanNoise())
	overBaseline := e.findComparison(candidate.ID, campaign.Base, false)
	speedup := e.estimateOverBaseline(candidate, gain, overBaseline)
	e.setResult(speedup)
	for i, scenario := range gain.scenarios {
		if isAccepted && scenario.High < 1 {
			verdict.Findings.Add(campaign.NoGain, "it slows the scenario %s to %s. Apply the change only to the shapes that gain.",
				e.state.LaunchConfig.Workload.Scenarios[i].Name, formatEstimate(scenario.Interval, len(c.blocks)))
		}
	}
	switch target := float64(e.state.SearchConfig.Target); {
	case !isAccepted && gain.Ratio < minGain:
		verdict.Findings.Add(campaign.NoGain, "its speed-up over its parent is %s, and the minimum is %.3fx. Try another method.", formatEstimate(gain.Interval, len(c.blocks)), minGain)
	case len(verdict.Findings) > 0:
	case !isAccepted:
		verdict.Outcome = campaign.Inconclusive
		verdict.Findings.Add(campaign.NoGain, "its speed-up of %s is not distinct from the variation of %.1f%% between processes. "+
			"Combine it with another change, or measure it again to add a block.", formatEstimate(gain.Interval, len(c.blocks)), 100*verdict.Noise)
	case speedup.Low < target && speedup.Ratio >= target && len(overBaseline.blocks) < maxTargetBlockCount:
		e.requireBenchmarkBlock(overBaseline, fmt.Sprintf("the stack with it has %.3fx (%.3f to %.3f), and the low end must reach the target of %.2fx",
			speedup.Ratio, speedup.Low, speedup.High, target))
	}
}

func (e *evaluation) isGainShown(c comparison, posterior stats.Posterior, gain stats.Interval, isMerge bool) bool {
	if isMerge {
		return gain.Ratio >= minGain && (posterior.BayesFactor >= minMergeBayesFactor || len(c.blocks) >= maxBlockCount) && e.excludesDrift(c, gain)
	}
	return gain.Ratio >= minGain && posterior.BayesFactor >= minBayesFactor && e.excludesDrift(c, gain)
}

// excludesDrift reports whether a change of the machine's speed between processes is ruled out as the cause of gain.
// A drift favours one order of the two builds, and a temporary slowdown can fool two blocks.
func (e *evaluation) excludesDrift(c comparison, gain stats.Interval) bool {
	if c.isInterleaved() {
		return true
	}
	gainsByOrder := map[bool]bool{}
	for i, observation := range observeBlocks(c.blocks, e.weights) {
		if observation.LogRatio > math.Log(gain.Ratio)/2 {
			gainsByOrder[c.blocks[i].isSubjectFirst] = true
		}
	}
	if len(c.blocks) < unsteadyBlockCount && math.Log(gain.Ratio) < 2*e.computeRecentLogRange(c.referenceID) {
		return false
	}
	return len(gainsByOrder) == 2 && (len(c.blocks) >= robustBlockCount || gain.Low > maxMachineSpeedup)
}

// explainNextBlock says why c needs another block, or returns "".
func (e *evaluation) explainNextBlock(c comparison, gain result, isAccepted bool) string {
	hasOwnBlock := slices.ContainsFunc(c.blocks, func(b block) bool { return b.subject.Candidate == c.subjectID })
	isSettled := len(c.blocks) >= robustBlockCount && gain.High < minGain
	switch {
	case isAccepted && len(c.blocks) < robustBlockCount && slices.ContainsFunc(gain.scenarios, func(f figure) bool { return f.Ratio < 1/minGain }):
		return "one scenario may be slower"
	case isAccepted:
		return ""
	case !hasOwnBlock && !isSettled:
		return "measuring a refused build again adds a block"
	case len(c.blocks) >= maxBlockCount:
		return ""
	case isPromising(gain.posterior):
		return "noise or a change of the machine's speed could still explain that"
	case e.canMachineHideGain(c, gain.Interval):
		return "the machine's speed has changed by enough to hide a gain"
	}
	return ""
}

// canMachineHideGain reports whether c has too few blocks to be refused after the change of speed that they show.
func (e *evaluation) canMachineHideGain(c comparison, gain stats.Interval) bool {
	const largeChange, blockCountAfterLargeChange = 1.1, 5
	change := e.computeMachineChange(c.blocks)
	if c.isInterleaved() || gain.Ratio*change < minGain {
		return false
	}
	return len(c.blocks) < robustBlockCount || len(c.blocks) < blockCountAfterLargeChange && change > largeChange && gain.High >= minGain
}

// isPromising reports whether further blocks have a fair chance of showing a gain.
func isPromising(posterior stats.Posterior) bool {
	detectableGain := max(math.Log(minGain), detectableGainInNoises*posterior.GetNoiseLowerBound())
	return posterior.ComputeProbabilityAbove(detectableGain) >= minContinueProbability
}

// findEarlierRun returns the newest full-length run of candidate's build before a block, or nil.
func (e *evaluation) findEarlierRun(candidate campaign.CandidateID, before campaign.BlockID) *campaign.Run {
	runs := e.listBuildRuns(candidate, campaign.BenchmarkPrompts, func(run campaign.Run) bool { return run.IsFullLength() && run.Block < before })
	if len(runs) == 0 {
		return nil
	}
	return &runs[len(runs)-1]
}

// estimateOverBaseline returns the candidate's gain times its parent's speed-up or, if blocks against Base give a
// narrower interval, their result.
func (e *evaluation) estimateOverBaseline(candidate campaign.Candidate, gain result, overBaseline comparison) result {
	parent := e.state.GetCandidate(candidate.Parent).Verdict
	// An amendment may have rejected the parent, and with it this candidate's stack.
	if parent == nil || parent.Speedup == 0 {
		return gain
	}
	product := result{figure: figure{gain.Multiply(stats.Interval{Low: parent.SpeedupLow, Ratio: parent.Speedup, High: parent.SpeedupHigh}), gain.seconds}}
	for i, scenario := range gain.scenarios {
		below := parent.Scenarios[i]
		scenario.Interval = scenario.Multiply(stats.Interval{Low: below.SpeedupLow, Ratio: below.Speedup, High: below.SpeedupHigh})
		product.scenarios = append(product.scenarios, scenario)
	}
	if len(overBaseline.blocks) > 0 {
		if direct := e.estimateResult(overBaseline); direct.GetWidth() < product.GetWidth() {
			return direct
		}
	}
	return product
}
