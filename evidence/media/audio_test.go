package media

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// signal returns a channel's sample at a time in seconds.
type signal func(seconds float64) float64

func encodeAU(sampleCount int, channels ...signal) []byte {
	var data []byte
	for _, field := range []uint32{0x2e736e64, 32, math.MaxUint32, 6, sampleRate, uint32(len(channels)), 0, 0} {
		data = binary.BigEndian.AppendUint32(data, field)
	}
	for index := range sampleCount {
		for _, channel := range channels {
			data = binary.BigEndian.AppendUint32(data, math.Float32bits(float32(channel(float64(index)/sampleRate))))
		}
	}
	return data
}

// analyzeSignals returns one stream of one second.
func analyzeSignals(t require.TestingT, channels ...signal) []spectrogram {
	stream, err := readSpectrogram(bytes.NewReader(encodeAU(sampleRate, channels...)))
	require.NoError(t, err)
	return []spectrogram{stream}
}

// buildTone returns a tone that swells twice a second.
func buildTone(hertz, amplitude, phase float64) signal {
	return func(seconds float64) float64 {
		return amplitude * math.Sin(2*math.Pi*hertz*seconds+phase) * math.Pow(math.Sin(2*math.Pi*seconds), 2)
	}
}

func TestAudioDistanceMeasuresGainAndIgnoresPhase(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		hertz, decibels := rapid.Float64Range(200, 8000).Draw(t, "hertz"), rapid.Float64Range(-10, 10).Draw(t, "decibels")
		changed := buildTone(hertz, 0.2*math.Pow(10, decibels/20), rapid.Float64Range(0, 2*math.Pi).Draw(t, "phase"))
		distance := computeAudioDistance(analyzeSignals(t, buildTone(hertz, 0.2, 0)), analyzeSignals(t, changed))
		assert.InDelta(t, math.Abs(decibels), distance.Spectrogram, 0.4)
		assert.InDelta(t, math.Abs(decibels), distance.Spectrum, 0.4)
	})
}

func TestDamagedAudioIsFarInSpectrum(t *testing.T) {
	random, left, right := rand.New(rand.NewPCG(1, 2)), buildTone(330, 0.2, 0), buildTone(900, 0.1, 0)
	baseline := analyzeSignals(t, left, right)
	for name, damaged := range map[string][]spectrogram{
		"noise of equal loudness": analyzeSignals(t, left, func(float64) float64 { return 0.043 * random.NormFloat64() }),
		"clipped":                 analyzeSignals(t, func(s float64) float64 { return max(-0.05, min(0.05, left(s))) }, right),
		"half silent":             analyzeSignals(t, func(s float64) float64 { return left(min(s, 0.5)) }, right),
		"swapped channels":        analyzeSignals(t, right, left),
		"a missing channel":       analyzeSignals(t, left),
		"a missing stream":        nil,
		"an added stream":         append(analyzeSignals(t, left, right), baseline...),
	} {
		assert.Greater(t, computeAudioDistance(baseline, damaged).Spectrum, 8.0, name)
	}
	assert.Zero(t, *computeAudioDistance(baseline, baseline))
	assert.Nil(t, computeAudioDistance(nil, nil))
}

func TestAMovedSoundIsFarInSpectrogramOnly(t *testing.T) {
	tone := buildTone(440, 0.2, 0)
	early := analyzeSignals(t, func(s float64) float64 { return tone(min(s, 0.5)) })
	late := analyzeSignals(t, func(s float64) float64 { return tone(max(s, 0.5)) })
	distance := computeAudioDistance(early, late)
	assert.Greater(t, distance.Spectrogram, 20.0)
	assert.Less(t, distance.Spectrum, 1.5)
}

func TestInaudibleNoiseEqualsSilence(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	silence, dither := func(float64) float64 { return 0 }, func(float64) float64 { return random.NormFloat64() / 32768 }
	assert.Zero(t, *computeAudioDistance(analyzeSignals(t, silence), analyzeSignals(t, dither)))
}

func TestSpectrogramGivesLengthAndLoudness(t *testing.T) {
	audio := analyzeSignals(t, func(float64) float64 { return 0.5 }, func(float64) float64 { return -0.5 })[0].summarize()
	assert.Equal(t, 1.0, audio.Seconds)
	assert.InDelta(t, 0.5, audio.Loudness, 1e-9)
	_, err := readSpectrogram(bytes.NewReader(encodeAU(10, func(float64) float64 { return math.NaN() })))
	assert.ErrorContains(t, err, "not a finite number")
}

func FuzzSpectrogram(f *testing.F) {
	f.Add(encodeAU(40, buildTone(440, 1, 0), buildTone(880, 1, 0)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if stream, err := readSpectrogram(bytes.NewReader(data)); err == nil {
			distance := computeAudioDistance(nil, []spectrogram{stream})
			assert.False(t, math.IsNaN(distance.Spectrogram) || math.IsInf(distance.Spectrogram, 0))
			assert.LessOrEqual(t, 4*stream.sampleCount*len(stream.channels), len(data))
		}
	})
}
