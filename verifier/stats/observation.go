package stats

import (
	"cmp"
	"math"
	"slices"
)

// Observation is what one block shows of a speed-up.
//
// Its error has three parts: the noise of its requests, which it measures itself; the noise of its two processes, which
// is learnt over the campaign; and, with a probability of outlierRate, a disturbance of the machine or of one process.
type Observation struct {
	LogRatio float64
	// Variance is what the noise of single requests, and a drift of uncertain rate, give LogRatio.
	Variance float64
	// IsInterleaved says that the two builds took turns request by request, so a change of the machine's speed hit both.
	IsInterleaved bool
}

const (
	outlierRate = 0.1
	// The standard deviation of a disturbance, which covers a step of 30% between two consecutive processes.
	sequentialDisturbance  = 0.2
	interleavedDisturbance = 0.1
)

// getError returns the variance of the observation's error and the probability of that case.
func (o Observation) getError(processNoise float64, isOutlier bool) (variance, probability float64) {
	variance = o.Variance + 2*processNoise*processNoise
	switch {
	case !isOutlier:
		return variance, 1 - outlierRate
	case o.IsInterleaved:
		return variance + interleavedDisturbance*interleavedDisturbance, outlierRate
	}
	return variance + sequentialDisturbance*sequentialDisturbance, outlierRate
}

// computeNoOpLikelihood returns the density of the observation if the two builds are equally fast.
func (o Observation) computeNoOpLikelihood(processNoise float64) (density float64) {
	for _, isOutlier := range []bool{false, true} {
		variance, probability := o.getError(processNoise, isOutlier)
		density += probability * math.Exp(-o.LogRatio*o.LogRatio/(2*variance)) / math.Sqrt(2*math.Pi*variance)
	}
	return density
}

// component is the normal posterior of the log speed-up for one process noise and one choice of outliers.
type component struct{ weight, mean, deviation, processNoise float64 }

func sortObservations(observations []Observation) []Observation {
	return slices.SortedStableFunc(slices.Values(observations), func(a, b Observation) int { return cmp.Compare(a.LogRatio, b.LogRatio) })
}

// visitComponents takes sorted observations, and weights each component by its likelihood under a flat prior.
// Outliers lie at the ends, so the other observations are a contiguous range, which may be empty.
func visitComponents(sorted []Observation, processNoise float64, visit func(component)) {
	visitRange := func(start, end int) {
		precision, sum, squareSum, scale := 0.0, 0.0, 0.0, 1.0
		for i, observation := range sorted {
			variance, probability := observation.getError(processNoise, i < start || i >= end)
			offset := observation.LogRatio - sorted[0].LogRatio
			precision += 1 / variance
			sum += offset / variance
			squareSum += offset * offset / variance
			scale *= probability * probability / (2 * math.Pi * variance)
		}
		weight := math.Sqrt(scale*2*math.Pi/precision) * math.Exp((sum*sum/precision-squareSum)/2)
		visit(component{weight, sorted[0].LogRatio + sum/precision, 1 / math.Sqrt(precision), processNoise})
	}
	visitRange(0, 0)
	for start := range sorted {
		for end := start + 1; end <= len(sorted); end++ {
			visitRange(start, end)
		}
	}
}
