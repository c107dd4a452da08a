package verifier

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/verifier/stats"
)

// block is two runs that timed the same requests on one device allocation. It is the only way in which runs are
// paired: for a candidate against its parent or the baseline, for a final verification, and on a cluster.
type block struct {
	subject, reference campaign.Run
	isSubjectFirst     bool
	// pairs has the costs of its timed requests in order. byScenario has the same pairs for each scenario, weighted so
	// that a request that was sent more often than the others does not count more.
	pairs      stats.Pairs
	byScenario []stats.Pairs
}

func newBlock(workload campaign.Workload, subject, reference campaign.Run, isSubjectFirst bool) block {
	listCosts := func(run campaign.Run) []float64 {
		costs := slices.Concat(run.Result.Seconds, run.Result.ExtraSeconds)
		for i, seconds := range costs {
			costs[i] = workload.Objective.ComputeCost(seconds)
		}
		return costs
	}
	b := block{subject: subject, reference: reference, isSubjectFirst: isSubjectFirst, byScenario: make([]stats.Pairs, len(workload.Scenarios))}
	b.pairs = dropImplausibleExtras(stats.NewPairs(listCosts(subject), listCosts(reference)), len(subject.Result.Seconds))
	positions := make([][]int, len(workload.Requests))
	for position := range b.pairs.Subject {
		index := workload.FindRequestIndex(subject.PromptSet, position)
		positions[index] = append(positions[index], position)
	}
	for i, scenario := range workload.Scenarios {
		pairs, requestCount := &b.byScenario[i], 0
		for _, index := range scenario.RequestIndexes {
			count := float64(len(positions[index]))
			for _, position := range positions[index] {
				pairs.Subject, pairs.Reference = append(pairs.Subject, b.pairs.Subject[position]/count), append(pairs.Reference, b.pairs.Reference[position]/count)
			}
			requestCount += min(1, len(positions[index]))
		}
		meanCount := float64(len(pairs.Subject)) / float64(requestCount)
		floats.Scale(meanCount, pairs.Subject)
		floats.Scale(meanCount, pairs.Reference)
	}
	return b
}

// dropImplausibleExtras keeps only the scored pairs if the extra ones, whose outputs no gate saw, show a clearly higher gain.
func dropImplausibleExtras(pairs stats.Pairs, scoredCount int) stats.Pairs {
	scored, extras := pairs.Slice(0, scoredCount), pairs.Slice(scoredCount, math.MaxInt)
	if len(extras.Subject) > 0 && extras.ComputeLogRatio() > scored.ComputeLogRatio()+3*scored.ComputeStandardError() {
		return scored
	}
	return pairs
}

func (b block) isInterleaved() bool { return b.subject.Result.IsInterleaved }

// computePairVariance returns the variance of one pair's log ratio within its scenario.
func (b block) computePairVariance() float64 {
	groups := make([][]float64, len(b.byScenario))
	for i, pairs := range b.byScenario {
		groups[i] = pairs.ListLogRatios()
	}
	return stats.PoolVariance(groups)
}

// maxIndependentRequestCount is what the requests of a process that runs alone are worth. A load lasts for several of them.
const maxIndependentRequestCount = 4

// observe returns the weighted mean over the scenarios. weights add up to 1.
func (b block) observe(weights []float64, pairVariance float64) stats.Observation {
	observation := stats.Observation{IsInterleaved: b.isInterleaved()}
	for i, pairs := range b.byScenario {
		count := float64(len(pairs.Subject))
		if !b.isInterleaved() {
			count = min(count, maxIndependentRequestCount)
		}
		observation.LogRatio += weights[i] * pairs.ComputeLogRatio()
		observation.Variance += weights[i] * weights[i] * pairVariance / count
	}
	return observation
}

// observeBlocks returns an observation for each of the blocks of one comparison.
func observeBlocks(blocks []block, weights []float64) []stats.Observation {
	observations := make([]stats.Observation, len(blocks))
	variances := make([]float64, len(blocks))
	for i, b := range blocks {
		variances[i] = b.computePairVariance()
	}
	for i, b := range blocks {
		variance := variances[i]
		switch neighbour := blocks[(i+1)%len(blocks)]; {
		case b.subject.PromptSet != campaign.BenchmarkPrompts:
		case !b.subject.IsFullLength():
			variance = max(variance, stats.Median(variances))
		case len(blocks) > 1 && neighbour.subject.IsFullLength():
			variance = removePromptEffects(variance, b, neighbour)
		}
		observations[i] = b.observe(weights, variance)
		bias, uncertainty := estimateDriftBias(blocks, i)
		observations[i].LogRatio -= bias
		observations[i].Variance += uncertainty * uncertainty
	}
	return observations
}

// removePromptEffects lowers the variance of a block's pairs if another block shows the same pattern. The gain then
// differs by prompt, as a cache's does, and that is not noise.
func removePromptEffects(variance float64, b, other block) float64 {
	differences := b.pairs.Slice(0, campaign.PromptCount).ListLogRatios()
	floats.Sub(differences, other.pairs.Slice(0, campaign.PromptCount).ListLogRatios())
	if residual := stats.PoolVariance([][]float64{differences}); 4*residual < variance {
		return residual
	}
	return variance
}

// computeSubjectSeconds returns the weighted geometric mean of the subject's mean time in each scenario.
func (b block) computeSubjectSeconds(weights []float64) float64 {
	logSeconds := 0.0
	for i, pairs := range b.byScenario {
		logSeconds += weights[i] * math.Log(stats.Mean(pairs.Subject))
	}
	return math.Exp(logSeconds)
}

// runPair is the two runs of a block, in the order in which they started.
type runPair struct{ first, second campaign.Run }

// listRunPairs returns the runs of each block in which both have valid times.
func listRunPairs(state campaign.State) (pairs []runPair) {
	for i := 1; i < len(state.Runs); i++ {
		first, second := state.Runs[i-1], state.Runs[i]
		// Earlier releases drew holdout prompts before the runs, and let the baseline answer first.
		isPredictable := first.PromptSet != campaign.BenchmarkPrompts && first.Sampling.RequestCount == 0
		if first.Block == second.Block && hasValidTimes(first) && hasValidTimes(second) && !isPredictable {
			pairs = append(pairs, runPair{first, second})
		}
	}
	return pairs
}

func hasValidTimes(run campaign.Run) bool {
	return !run.IsActive() && run.Result.Outcome.HasValidTimes() && len(run.Result.Seconds) > 0 && slices.Min(run.Result.Seconds) > 0
}
