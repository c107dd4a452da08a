package stats

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Pairs are the times that two builds took for the same requests. Both slices have one length.
type Pairs struct{ Subject, Reference []float64 }

// NewPairs pairs the requests that both builds have served.
func NewPairs(subject, reference []float64) Pairs {
	count := min(len(subject), len(reference))
	return Pairs{subject[:count], reference[:count]}
}

// Slice returns the pairs from start up to end, as far as there are any.
func (p Pairs) Slice(start, end int) Pairs {
	end = min(end, len(p.Subject))
	return Pairs{p.Subject[min(start, end):end], p.Reference[min(start, end):end]}
}

// ComputeLogRatio returns the logarithm of the subject's speed-up on all requests together.
func (p Pairs) ComputeLogRatio() float64 {
	return math.Log(floats.Sum(p.Reference) / floats.Sum(p.Subject))
}

// ListLogRatios returns the logarithm of the subject's speed-up on each request.
func (p Pairs) ListLogRatios() []float64 {
	ratios := floats.DivTo(make([]float64, len(p.Subject)), p.Reference, p.Subject)
	for i, ratio := range ratios {
		ratios[i] = math.Log(ratio)
	}
	return ratios
}

// ComputeStandardError returns that of ComputeLogRatio, from the differences between the pairs. It needs two pairs.
func (p Pairs) ComputeStandardError() float64 {
	return math.Sqrt(stat.Variance(p.ListLogRatios(), nil) / float64(len(p.Subject)))
}

// PoolVariance returns the variance of values about the means of their groups, or 0 if no group has two values.
// It is widened for few values, whose variance is often far under the true one.
func PoolVariance(groups [][]float64) float64 {
	squareSum, degreesOfFreedom := 0.0, 0.0
	for _, group := range groups {
		if len(group) > 1 {
			squareSum += stat.Variance(group, nil) * float64(len(group)-1)
			degreesOfFreedom += float64(len(group) - 1)
		}
	}
	if degreesOfFreedom == 0 {
		return 0
	}
	return squareSum / degreesOfFreedom * (1 + 2/degreesOfFreedom)
}
