package media

import (
	"bytes"
	"image"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"sgl-diffusion-engine/evidence"
)

// buildFrame returns an opaque frame whose levels getLevel gives.
func buildFrame(width, height int, getLevel func(x, y, channel int) int) Frame {
	frame := Frame{Width: width, Height: height, RGB: make([]byte, 3*width*height)}
	for i := range frame.RGB {
		frame.RGB[i] = byte(getLevel(i/3%width, i/3/width, i%3))
	}
	return frame
}

func measureAgainst(baseline Frame, candidates ...Frame) (distance evidence.Distance) {
	var meter blockMeter
	for _, candidate := range candidates {
		meter.measureFrames(baseline, candidate, &distance)
	}
	return distance
}

func TestRegionAndTextureFollowTheirDefinitions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		width, height := rapid.IntRange(1, 60).Draw(t, "width"), rapid.IntRange(1, 60).Draw(t, "height")
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		// Extreme levels would show an overflow of the integer sums.
		step := rapid.SampledFrom([]int{1, 255}).Draw(t, "step")
		drawLevel := func(_, _, _ int) int { return step * random.IntN(255/step+1) }
		a, b := buildFrame(width, height, drawLevel), buildFrame(width, height, drawLevel)
		var region, texture float64
		for top := 0; top == 0 || top+24 < height; top += 8 {
			for left := 0; left == 0 || left+24 < width; left += 8 {
				var squares, roughness, count float64
				for i := range a.RGB {
					x, y := i/3%width, i/3/width
					if !image.Pt(x, y).In(image.Rect(left, top, left+32, top+32)) {
						continue
					}
					squares, count = squares+math.Pow(float64(a.RGB[i])-float64(b.RGB[i]), 2), count+1
					if neighbour := i - 3*width - 3; x > 0 && y > 0 {
						roughness += math.Abs(float64(b.RGB[i])-float64(b.RGB[neighbour])) - math.Abs(float64(a.RGB[i])-float64(a.RGB[neighbour]))
					}
				}
				region, texture = max(region, math.Sqrt(squares/count)), max(texture, math.Abs(roughness)/count)
			}
		}
		distance := measureAgainst(a, b)
		assert.InDelta(t, region, distance.Region[0], 1e-9)
		assert.InDelta(t, texture, distance.Texture[0], 1e-9)
	})
}

func TestAUniformShiftIsMeasuredInLevelsAtAnySize(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		width, height := rapid.IntRange(1, 70).Draw(t, "width"), rapid.IntRange(1, 70).Draw(t, "height")
		shift, shifted := rapid.IntRange(0, 50).Draw(t, "shift"), rapid.IntRange(0, 2).Draw(t, "channel")
		build := func(offset int) Frame {
			var offsets [3]int
			offsets[shifted] = offset
			return buildFrame(width, height, func(x, y, channel int) int { return 60 + x + y + offsets[channel] })
		}
		distance, levels := measureAgainst(build(0), build(shift), build(shift), build(-shift)), float64(shift)
		assert.InDeltaSlice(t, []float64{levels, levels, levels}, distance.Colour, 1e-9)
		assert.InDeltaSlice(t, []float64{0, 0, levels}, distance.Flicker, 1e-9)
		assert.Equal(t, []float64{0, 0, 0}, distance.Texture)
	})
}

func TestOppositeCastsDoNotCancel(t *testing.T) {
	grey := buildFrame(64, 64, func(_, _, _ int) int { return 100 })
	halves := buildFrame(64, 64, func(x, _, _ int) int { return 90 + 20*(x/32) })
	assert.InDelta(t, 10, measureAgainst(grey, halves).Colour[0], 1e-9)
}

func TestABlockOfNoiseIsLocatedAt720p(t *testing.T) {
	random, baseline := rand.New(rand.NewPCG(1, 2)), buildFrame(1280, 720, func(x, y, _ int) int { return (x + y) / 8 })
	for _, corner := range []image.Point{{0, 0}, {641, 243}, {1240, 680}} {
		block := image.Rect(0, 0, 40, 40).Add(corner)
		distance := measureAgainst(baseline, baseline, buildFrame(1280, 720, func(x, y, _ int) int {
			if image.Pt(x, y).In(block) {
				return random.IntN(256)
			}
			return (x + y) / 8
		}))
		assert.Greater(t, distance.Texture[1], 70.0)
		for _, found := range []evidence.Region{distance.WorstRegion, distance.WorstTexture} {
			assert.Equal(t, 1, found.Frame)
			assert.True(t, getRegionBounds(found).In(block), "%v", found)
		}
	}
}

func TestADisplacedEdgeKeepsTheTexture(t *testing.T) {
	buildEdge := func(position int) Frame {
		return buildFrame(128, 64, func(x, _, _ int) int { return 255 * min(1, x/position) })
	}
	distance := measureAgainst(buildEdge(58), buildEdge(62))
	assert.Greater(t, distance.Region[0], 80.0)
	assert.Zero(t, distance.Texture[0])
}

func TestAlphaCountsWhereTheColourIsBlack(t *testing.T) {
	opaque := buildFrame(64, 64, func(_, _, _ int) int { return 0 })
	holed := opaque
	holed.Alpha = bytes.Repeat([]byte{255}, 64*64)
	for y := range 32 {
		clear(holed.Alpha[64*y:][:32])
	}
	distance := measureAgainst(opaque, holed)
	assert.InDelta(t, 127.5, distance.Alpha[0], 1e-9)
	assert.InDelta(t, 255, distance.Region[0], 1e-9)
}

func BenchmarkBlockMeasures(b *testing.B) {
	first, second := buildFrame(1280, 720, func(x, y, _ int) int { return x + y }), buildFrame(1280, 720, func(x, y, _ int) int { return x * y })
	var meter blockMeter
	for b.Loop() {
		meter.measureFrames(first, second, new(evidence.Distance))
	}
}
