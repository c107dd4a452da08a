// Package stats estimates a speed-up, and its uncertainty, from few paired blocks. It knows no campaign.
package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Mean returns the arithmetic mean.
func Mean(values []float64) float64 { return stat.Mean(values, nil) }

// Median returns the middle value, or the mean of the two middle values.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Round drops the digits in which processors differ, so that an audit agrees on any machine.
func Round(value float64) float64 { return math.Round(value*1e6) / 1e6 }

// Interval is a speed-up as ratios.
type Interval struct{ Low, Ratio, High float64 }

// Multiply returns the product of two independent speed-ups.
func (i Interval) Multiply(other Interval) Interval {
	ratio := i.Ratio * other.Ratio
	below := math.Hypot(math.Log(i.Ratio/i.Low), math.Log(other.Ratio/other.Low))
	above := math.Hypot(math.Log(i.High/i.Ratio), math.Log(other.High/other.Ratio))
	return Interval{Round(ratio * math.Exp(-below)), Round(ratio), Round(ratio * math.Exp(above))}
}

// GetWidth returns the ratio of the two ends.
func (i Interval) GetWidth() float64 { return i.High / i.Low }
