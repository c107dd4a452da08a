package diffusion

import (
	"fmt"
	"math"
	"slices"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/verifier/stats"
)

// measureControlFactor is larger than controlFactor, because a maximum varies more between runs than a mean does.
const measureControlFactor = 2.0

// measure is one field of campaign.Measures. Its limit in a class is the larger of that class's floor and
// measureControlFactor times the control's value.
type measure struct {
	key, name, unit          string
	losslessFloor, highFloor float64
	getField                 func(*campaign.Measures) *float64
	// listValues returns one value per frame, or one for the whole output, or none if it was not measured.
	listValues func(evidence.Distance) []float64
}

// A cache moves objects and sounds, so the class high leaves the measures that such a move raises to the review.
var measures = []measure{
	{
		key: "flicker", name: "flicker", unit: "levels", losslessFloor: 2, highFloor: 10,
		getField:   func(m *campaign.Measures) *float64 { return &m.Flicker },
		listValues: func(d evidence.Distance) []float64 { return d.Flicker },
	},
	{
		key: "colour_shift", name: "the colour shift", unit: "levels", losslessFloor: 4, highFloor: math.Inf(1),
		getField:   func(m *campaign.Measures) *float64 { return &m.ColourShift },
		listValues: func(d evidence.Distance) []float64 { return d.Colour },
	},
	{
		key: "worst_region", name: "the worst region's error", unit: "levels", losslessFloor: 48, highFloor: math.Inf(1),
		getField:   func(m *campaign.Measures) *float64 { return &m.WorstRegion },
		listValues: func(d evidence.Distance) []float64 { return d.Region },
	},
	{
		key: "texture_change", name: "the worst change of texture", unit: "levels", losslessFloor: 12, highFloor: math.Inf(1),
		getField:   func(m *campaign.Measures) *float64 { return &m.TextureChange },
		listValues: func(d evidence.Distance) []float64 { return d.Texture },
	},
	{
		// 32 levels are a PSNR of 18 dB, the default limit on the colour channels.
		key: "alpha_error", name: "the alpha error", unit: "levels", losslessFloor: 4, highFloor: 32,
		getField:   func(m *campaign.Measures) *float64 { return &m.AlphaError },
		listValues: func(d evidence.Distance) []float64 { return d.Alpha },
	},
	{
		key: "audio_spectrogram", name: "the audio's spectrogram distance", unit: "dB", losslessFloor: 2, highFloor: math.Inf(1),
		getField:   func(m *campaign.Measures) *float64 { return &m.AudioSpectrogram },
		listValues: listAudioValue(func(d evidence.AudioDistance) float64 { return d.Spectrogram }),
	},
	{
		key: "audio_spectrum", name: "the audio's spectrum distance", unit: "dB", losslessFloor: 1.5, highFloor: 8,
		getField:   func(m *campaign.Measures) *float64 { return &m.AudioSpectrum },
		listValues: listAudioValue(func(d evidence.AudioDistance) float64 { return d.Spectrum }),
	},
}

func listAudioValue(getValue func(evidence.AudioDistance) float64) func(evidence.Distance) []float64 {
	return func(d evidence.Distance) []float64 {
		if d.Audio == nil {
			return nil
		}
		return []float64{getValue(*d.Audio)}
	}
}

// findWorst returns the largest value of one output and its index, or 0 and -1 if there is none.
func (m measure) findWorst(d evidence.Distance) (value float64, index int) {
	values := m.listValues(d)
	if len(values) == 0 {
		return 0, -1
	}
	value = slices.Max(values)
	return value, slices.Index(values, value)
}

// hasAllMeasures reports whether d has a finite value of every measure that applies to baseline.
func hasAllMeasures(d evidence.Distance, baseline evidence.Clip) bool {
	if d.Audio == nil && baseline.Audio != nil || d.Audio != nil && !isComplete(2, []float64{d.Audio.Spectrogram, d.Audio.Spectrum}) {
		return false
	}
	return isComplete(baseline.Frames, d.Flicker, d.Colour, d.Region, d.Texture, d.Alpha)
}

func summarizeMeasures(outputs []evidence.Distance) (worst campaign.Measures) {
	for _, m := range measures {
		field := m.getField(&worst)
		for _, output := range outputs {
			value, _ := m.findWorst(output)
			*field = max(*field, stats.Round(value))
		}
	}
	return worst
}

// estimateMeasures stands in for the measures of a control that was recorded under rules version 1. It scales the root mean
// square error of the worst frame by ratios typical of displaced video, which docs/quality.md lists. Audio has no estimate.
func estimateMeasures(worstFramePSNR float64) campaign.Measures {
	levels := 255 * math.Pow(10, -worstFramePSNR/20)
	return campaign.Measures{Flicker: levels / 8, ColourShift: levels / 4, WorstRegion: 5 * levels, TextureChange: levels, AlphaError: levels}
}

// listMeasureBreaches lists the values that exceed the limits of class, which is lossless or high. control may be nil.
func listMeasureBreaches(values campaign.Measures, control *campaign.Distances, class campaign.Class) (breaches []refusal) {
	for index, m := range measures {
		limit := m.losslessFloor
		if class == campaign.High {
			limit = m.highFloor
		}
		if control != nil {
			limit = max(limit, measureControlFactor**m.getField(&control.Measures))
		}
		if value := *m.getField(&values); value > limit {
			text := fmt.Sprintf("%s is %.1f %s, over the %s limit of %.1f", m.name, value, m.unit, class, limit)
			breaches = append(breaches, refusal{text, &measures[index]})
		}
	}
	return breaches
}
