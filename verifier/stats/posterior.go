package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// Posterior is what the blocks of one comparison say about its speed-up.
type Posterior struct {
	// components are in the order of their noise.
	components []component
	// BayesFactor is how much likelier the blocks are for a real gain than for a no-op. A no-op ever reaches a factor of
	// k with a probability under 1/k, so blocks may be added until it decides.
	BayesFactor float64
}

// The prior of a real gain is uniform in the logarithm of the log speed-up, from 1.5% to 4x.
const minPriorGain, maxPriorGain = 0.015, 1.4

// Infer combines one or more observations. n must have been learnt without them.
func (n Noise) Infer(observations []Observation) (p Posterior) {
	sorted := sortObservations(observations)
	total, gainLikelihood, noOpLikelihood := 0.0, 0.0, 0.0
	for i, noise := range noiseGrid {
		visitComponents(sorted, noise, func(c component) {
			c.weight *= n.weights[i]
			total += c.weight
			p.components = append(p.components, c)
		})
		likelihood := n.weights[i]
		for _, observation := range sorted {
			likelihood *= observation.computeNoOpLikelihood(noise)
		}
		noOpLikelihood += likelihood
	}
	p.components = slices.DeleteFunc(p.components, func(c component) bool { return c.weight < 1e-5*total })
	for i, c := range p.components {
		density := 1 / (max(minPriorGain, c.mean, c.deviation) * math.Log(maxPriorGain/minPriorGain))
		gainLikelihood += c.weight * density * c.computeProbabilityAbove(minPriorGain)
		p.components[i].weight /= total
	}
	p.BayesFactor = gainLikelihood / noOpLikelihood
	return p
}

func (c component) computeProbabilityAbove(logRatio float64) float64 {
	return distuv.UnitNormal.Survival((logRatio - c.mean) / c.deviation)
}

// ComputeProbabilityAbove returns the probability that the log speed-up exceeds logRatio.
func (p Posterior) ComputeProbabilityAbove(logRatio float64) (probability float64) {
	for _, c := range p.components {
		probability += c.weight * c.computeProbabilityAbove(logRatio)
	}
	return probability
}

// GetMeanNoise returns the posterior mean of the noise between processes.
func (p Posterior) GetMeanNoise() (noise float64) {
	for _, c := range p.components {
		noise += c.weight * c.processNoise
	}
	return noise
}

// GetNoiseLowerBound returns the noise that the true one exceeds with a probability of 75%.
func (p Posterior) GetNoiseLowerBound() (noise float64) {
	for probability, i := 0.0, 0; probability < 0.25; i++ {
		probability, noise = probability+p.components[i].weight, p.components[i].processNoise
	}
	return noise
}

// intervalTail is the probability beyond each end of an Interval.
const intervalTail = 0.005

// ComputeInterval returns the median speed-up with its 99% interval.
func (p Posterior) ComputeInterval() Interval {
	return Interval{p.findRatio(1 - intervalTail), p.findRatio(0.5), p.findRatio(intervalTail)}
}

// findRatio returns the speed-up that is exceeded with the given probability, by bisection.
func (p Posterior) findRatio(probability float64) float64 {
	low, high := -16.0, 16.0
	for range 19 {
		middle := (low + high) / 2
		if p.ComputeProbabilityAbove(middle) > probability {
			low = middle
		} else {
			high = middle
		}
	}
	return Round(math.Exp((low + high) / 2))
}
