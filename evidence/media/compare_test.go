package media

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"sgl-diffusion-engine/evidence"
)

// byDefinition computes SSIM window by window, in floating point.
func byDefinition(a, b Frame) float64 {
	const n, c1, c2 = window * window, 2.55 * 2.55, 7.65 * 7.65
	total, count := 0.0, 0.0
	for corner := range len(a.RGB) {
		if x, y := corner/3%a.Width, corner/3/a.Width; x+window > a.Width || y+window > a.Height {
			continue
		}
		var meanA, meanB, spread, covariance float64
		at := func(f Frame, i int) float64 { return float64(f.RGB[corner+3*(i/window*f.Width+i%window)]) }
		for i := range n {
			meanA, meanB = meanA+at(a, i)/n, meanB+at(b, i)/n
		}
		for i := range n {
			da, db := at(a, i)-meanA, at(b, i)-meanB
			spread, covariance = spread+(da*da+db*db)/(n-1), covariance+da*db/(n-1)
		}
		total, count = total+(2*meanA*meanB+c1)*(2*covariance+c2)/((meanA*meanA+meanB*meanB+c1)*(spread+c2)), count+1
	}
	return total / count
}

func TestSimilarityFollowsItsDefinition(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		width, height := rapid.IntRange(window, 12).Draw(t, "width"), rapid.IntRange(window, 20).Draw(t, "height")
		// Extreme levels would show an overflow of the integer sums.
		level := rapid.SampledFrom([]*rapid.Generator[byte]{rapid.Byte(), rapid.ByteRange(254, 255), rapid.SampledFrom([]byte{0, 255})}).Draw(t, "levels")
		pixels := rapid.SliceOfN(level, 3*width*height, 3*width*height)
		a, b := Frame{width, height, pixels.Draw(t, "a"), nil}, Frame{width, height, pixels.Draw(t, "b"), nil}
		squares, apart := 0.0, 0.0
		for i := range a.RGB {
			squares += math.Pow(float64(a.RGB[i])-float64(b.RGB[i]), 2)
			apart += math.Abs(float64(a.RGB[i]) - float64(b.RGB[i]))
		}
		assert.Equal(t, int(apart), sumAbsoluteDifferences(a.RGB, b.RGB))
		ssim, psnr := computeSimilarity(a, b)
		assert.InDelta(t, byDefinition(a, b), ssim, 1e-9)
		assert.InDelta(t, min(evidence.PerfectPSNR, 20*math.Log10(255/math.Sqrt(squares/float64(len(a.RGB))))), psnr, 1e-9)
	})
}

func BenchmarkSimilarity(b *testing.B) {
	first, second := Frame{1280, 720, make([]byte, 3*1280*720), nil}, Frame{1280, 720, make([]byte, 3*1280*720), nil}
	for i := range first.RGB {
		first.RGB[i], second.RGB[i] = byte(i*7), byte(i*11)
	}
	for b.Loop() {
		computeSimilarity(first, second)
	}
}
