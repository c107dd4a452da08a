package verifier

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/verifier/stats"
)

// computeDriftRate returns the change of the machine's log latency per second between two blocks of one comparison.
// isKnown is false unless the second directly follows the first, on the same devices.
func computeDriftRate(first, second block) (rate float64, isKnown bool) {
	const runsPerBlock = 2
	if second.subject.Block != first.subject.Block+runsPerBlock || second.subject.Result.Allocation != first.subject.Result.Allocation {
		return 0, false
	}
	count := min(len(first.pairs.Subject), len(second.pairs.Subject))
	computeLevel := func(b block) float64 {
		return math.Log(floats.Sum(b.pairs.Subject[:count])*floats.Sum(b.pairs.Reference[:count])) / 2
	}
	// Both runs of a block serve those requests at the same time after their start.
	seconds := (3*first.getWallSeconds() + second.getWallSeconds()) / 4
	return (computeLevel(second) - computeLevel(first)) / seconds, seconds > 0
}

func (b block) getWallSeconds() float64 {
	return b.subject.Result.WallSeconds + b.reference.Result.WallSeconds
}

// maxDriftError bounds the uncertainty of a drift's bias. A larger disagreement is a step, which the outlier model covers.
const maxDriftError = 0.02

// estimateDriftBias returns how much a steady drift has added to the log speed-up of the block at index, and the
// uncertainty of that. It takes the lesser of the two nearest drift rates, so that a step between blocks is no drift.
func estimateDriftBias(blocks []block, index int) (bias, uncertainty float64) {
	b := blocks[index]
	if len(blocks) < robustBlockCount || b.isInterleaved() {
		return 0, 0
	}
	middle := min(max(1, index), len(blocks)-2)
	before, isBeforeKnown := computeDriftRate(blocks[middle-1], blocks[middle])
	after, isAfterKnown := computeDriftRate(blocks[middle], blocks[middle+1])
	if !isBeforeKnown || !isAfterKnown {
		return 0, 0
	}
	gapSeconds := b.getWallSeconds() / 2
	if before*after > 0 {
		bias = math.Copysign(min(math.Abs(before), math.Abs(after)), before) * gapSeconds
	}
	if !b.isSubjectFirst {
		bias = -bias
	}
	uncertainty = min(maxDriftError, math.Abs(before-after)*gapSeconds/2)
	if middle != index {
		// A step within the neighbouring block looks like a drift from here.
		uncertainty = max(uncertainty, math.Abs(bias))
	}
	return bias, uncertainty
}

// computeMachineChange returns the largest factor by which the reference's time in blocks differs from its time before them.
// It is 1 for interleaved blocks, in which a change hits both builds.
func (e *evaluation) computeMachineChange(blocks []block) float64 {
	earlier, logChange := e.findEarlierRun(blocks[0].reference.Candidate, blocks[0].subject.Block), 0.0
	if earlier == nil {
		return math.Inf(1)
	}
	for _, b := range blocks {
		if !b.isInterleaved() {
			logChange = max(logChange, math.Abs(stats.NewPairs(b.reference.Result.Seconds, earlier.Result.Seconds).ComputeLogRatio()))
		}
	}
	return math.Exp(logChange)
}

// computeRecentLogRange returns the log ratio of the slowest to the fastest among the newest runs of a build on one allocation.
func (e *evaluation) computeRecentLogRange(candidate campaign.CandidateID) float64 {
	const recentRunCount = 12
	runs := e.listTimedRuns(candidate, campaign.BenchmarkPrompts)
	newest := runs[len(runs)-1].Result
	var levels []float64
	for _, run := range runs[max(0, len(runs)-recentRunCount):] {
		if run.Result.Allocation == newest.Allocation {
			levels = append(levels, stats.NewPairs(run.Result.Seconds, newest.Seconds).ComputeLogRatio())
		}
	}
	return slices.Max(levels) - slices.Min(levels)
}
