package stats

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"
)

func newObservations(logRatios ...float64) (observations []Observation) {
	for _, logRatio := range logRatios {
		observations = append(observations, Observation{LogRatio: logRatio})
	}
	return observations
}

func TestNoiseMovesFromThePriorToTheData(t *testing.T) {
	assert.InDelta(t, 0.02, LearnNoise(nil).GetMean(), 0.002)
	comparisons := slices.Repeat([][]Observation{newObservations(0.4, 0.5, 0.6)}, 30)
	assert.InDelta(t, 0.1/math.Sqrt2, LearnNoise(comparisons).GetMean(), 0.015)
}

func TestOneDisturbedBlockIsOutvoted(t *testing.T) {
	interval := LearnNoise(nil).Infer(newObservations(0.14, 0.145, 0.135, 0.14+0.357)).ComputeInterval()
	assert.InDelta(t, math.Exp(0.14), interval.Ratio, 0.005)
	assert.Less(t, interval.High, 1.25)
}

func TestAnIntervalMovesWithItsObservationsAndIgnoresTheirOrder(t *testing.T) {
	noise := LearnNoise(nil)
	rapid.Check(t, func(t *rapid.T) {
		logRatios := rapid.SliceOfN(rapid.Float64Range(-3, 3), 1, 12).Draw(t, "log ratios")
		shift := rapid.Float64Range(-1, 1).Draw(t, "shift")
		posterior := noise.Infer(newObservations(logRatios...))
		before := posterior.ComputeInterval()
		assert.False(t, math.IsNaN(posterior.BayesFactor))
		assert.True(t, before.Low <= before.Ratio && before.Ratio <= before.High, "%+v", before)
		slices.Reverse(logRatios)
		for i := range logRatios {
			logRatios[i] += shift
		}
		assert.InEpsilon(t, before.Low*math.Exp(shift), noise.Infer(newObservations(logRatios...)).ComputeInterval().Low, 1e-3)
	})
}

func TestMultiplyingByAnExactFigureScalesAnInterval(t *testing.T) {
	assert.Equal(t, Interval{2, 3, 4}, Interval{1, 1.5, 2}.Multiply(Interval{2, 2, 2}))
}

func TestPairsWeightRequestsByTheirTime(t *testing.T) {
	pairs := NewPairs([]float64{1, 1, 7}, []float64{1, 5})
	assert.InDelta(t, math.Log(3), pairs.ComputeLogRatio(), 1e-12)
	assert.InDelta(t, math.Log(5)/2, pairs.ComputeStandardError(), 1e-12)
	assert.Empty(t, pairs.Slice(5, 9).Subject)
}
