package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// The prior on the noise is log-normal: most likely 1.25%, and with 95% probability between 0.2% and 9%.
const (
	priorNoise = 0.0125
	priorWidth = 1
)

// changeProbability is the probability that the noise is no longer what earlier comparisons showed.
const changeProbability = 0.1

// noiseGrid holds the values that the noise can take.
var noiseGrid = floats.LogSpan(make([]float64, 20), 0.001, 0.4)

// Noise is the posterior of the standard deviation of log latency between processes, as weights on noiseGrid.
type Noise struct{ weights []float64 }

// LearnNoise updates the prior with comparisons. The observations of one comparison share an unknown speed-up.
func LearnNoise(comparisons [][]Observation) Noise {
	n := Noise{make([]float64, len(noiseGrid))}
	for i, noise := range noiseGrid {
		distance := math.Log(noise/priorNoise) / priorWidth
		n.weights[i] = math.Exp(-distance * distance / 2)
	}
	floats.Scale(1/floats.Sum(n.weights), n.weights)
	prior := slices.Clone(n.weights)
	for _, observations := range comparisons {
		if len(observations) < 2 {
			continue
		}
		sorted := sortObservations(observations)
		n.update(func(noise float64) (likelihood float64) {
			visitComponents(sorted, noise, func(c component) { likelihood += c.weight })
			return likelihood
		})
	}
	floats.Scale(1-changeProbability, n.weights)
	floats.AddScaled(n.weights, changeProbability, prior)
	return n
}

// minLikelihood keeps a weight from underflowing, so that later evidence can raise it again.
const minLikelihood = 1e-150

func (n Noise) update(computeLikelihood func(noise float64) float64) {
	for i, noise := range noiseGrid {
		n.weights[i] = max(minLikelihood, n.weights[i]) * max(minLikelihood, computeLikelihood(noise))
	}
	floats.Scale(1/floats.Sum(n.weights), n.weights)
}

// GetMean returns the posterior mean.
func (n Noise) GetMean() float64 { return floats.Dot(noiseGrid, n.weights) }
