package media

import (
	"math"
	"slices"

	"sgl-diffusion-engine/evidence"
)

const (
	// dynamicRange is how many decibels under the baseline's loudest band a level still counts.
	dynamicRange = 40.0
	// minAudibleLevel is in decibels relative to full scale.
	minAudibleLevel = -70.0
)

// computeAudioDistance compares band levels, since two generations that sound alike can differ in phase throughout.
// A stream, a channel or a span of time that one side lacks counts as silence.
func computeAudioDistance(baseline, candidate []spectrogram) *evidence.AudioDistance {
	if len(baseline)+len(candidate) == 0 {
		return nil
	}
	var distance evidence.AudioDistance
	for index := range max(len(baseline), len(candidate)) {
		a, b := getOrZero(baseline, index).channels, getOrZero(candidate, index).channels
		distance.Spectrogram = max(distance.Spectrogram, compareChannels(a, b))
		distance.Spectrum = max(distance.Spectrum, compareChannels(sortOverTime(a), sortOverTime(b)))
	}
	return &distance
}

func getOrZero[T any](items []T, index int) (item T) {
	if index < len(items) {
		return items[index]
	}
	return item
}

// sortOverTime returns a copy of channels in which each band's powers descend.
func sortOverTime(channels [][]bandPowers) (sorted [][]bandPowers) {
	for _, channel := range channels {
		result, series := make([]bandPowers, len(channel)), make([]float64, len(channel))
		for band := range bandCount {
			for hop := range channel {
				series[hop] = channel[hop][band]
			}
			slices.Sort(series)
			for hop, power := range series {
				result[len(series)-1-hop][band] = power
			}
		}
		sorted = append(sorted, result)
	}
	return sorted
}

// findLevelFloor returns the level, in decibels, under which a band counts as silent.
func findLevelFloor(baseline [][]bandPowers) float64 {
	peak := 0.0
	for _, channel := range baseline {
		for _, powers := range channel {
			peak = max(peak, slices.Max(powers[:]))
		}
	}
	return max(minAudibleLevel, 10*math.Log10(peak)-dynamicRange)
}

// computeLevel returns the decibels by which power exceeds floor, or 0.
func computeLevel(power, floor float64) float64 { return max(0, 10*math.Log10(power)-floor) }

// compareChannels returns the worst channel's root mean square level difference. Each band is weighted by the louder
// of its two levels, so that silence on both sides does not dilute the result.
func compareChannels(baseline, candidate [][]bandPowers) (worst float64) {
	floor := findLevelFloor(baseline)
	for channel := range max(len(baseline), len(candidate)) {
		a, b := getOrZero(baseline, channel), getOrZero(candidate, channel)
		var sum, totalWeight float64
		for hop := range max(len(a), len(b)) {
			powersA, powersB := getOrZero(a, hop), getOrZero(b, hop)
			for band := range bandCount {
				levelA, levelB := computeLevel(powersA[band], floor), computeLevel(powersB[band], floor)
				weight := max(levelA, levelB)
				sum += weight * (levelA - levelB) * (levelA - levelB)
				totalWeight += weight
			}
		}
		if totalWeight > 0 {
			worst = max(worst, math.Sqrt(sum/totalWeight))
		}
	}
	return worst
}
