package media

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sgl-diffusion-engine/evidence"
)

func writeFile(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "output")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

func describeBytes(t *testing.T, data []byte) evidence.Clip {
	clip, err := Tools{}.Describe(writeFile(t, data))
	require.NoError(t, err)
	return clip
}

func encodePNG(t require.TestingT, picture image.Image) []byte {
	var data bytes.Buffer
	require.NoError(t, png.Encode(&data, picture))
	return data.Bytes()
}

func encodeJPEG(t require.TestingT, quality int) []byte {
	var data bytes.Buffer
	require.NoError(t, jpeg.Encode(&data, buildFrame(16, 16, func(x, y, _ int) int { return x * y }).convertToImage(), &jpeg.Options{Quality: quality}))
	return data.Bytes()
}

func buildChunk(name string, parts ...[]byte) []byte {
	payload := slices.Concat(parts...)
	return slices.Concat([]byte(name), binary.LittleEndian.AppendUint32(nil, uint32(len(payload))), payload, make([]byte, len(payload)%2))
}

func encodeUint24(values ...int) (data []byte) {
	for _, value := range values {
		data = append(data, byte(value), byte(value>>8), byte(value>>16))
	}
	return data
}

// encodeWebPFrame returns the ANMF chunk of a 100 ms square of one colour. Its VP8L stream has five prefix codes of one symbol.
func encodeWebPFrame(offset, side int, colour color.NRGBA, flags byte) []byte {
	stream, bitCount := make([]byte, 13), 0
	writeBits := func(value, count int) {
		for bit := range count {
			stream[bitCount/8] |= byte(value >> bit & 1 << (bitCount % 8))
			bitCount++
		}
	}
	writeBits(0x2f|(side-1)<<8|(side-1)<<22|1<<36, 43)
	for _, symbol := range []byte{colour.G, colour.R, colour.B, colour.A, 0} {
		writeBits(0b101|int(symbol)<<3, 11)
	}
	return buildChunk("ANMF", encodeUint24(offset/2, offset/2, side-1, side-1, 100), []byte{flags}, buildChunk("VP8L", stream))
}

// encodeWebP returns an animation of 16x16 pixels.
func encodeWebP(frames ...[]byte) []byte {
	return buildChunk("RIFF", []byte("WEBP"), buildChunk("VP8X", []byte{0x12, 0, 0, 0}, encodeUint24(15, 15)), buildChunk("ANIM", make([]byte, 6)), slices.Concat(frames...))
}

var opaqueRed, opaqueBlue = color.NRGBA{R: 255, A: 255}, color.NRGBA{B: 255, A: 255}

func readPixel(t *testing.T, data []byte, frameIndex, position int) color.RGBA {
	frame, err := Tools{}.readFrame(writeFile(t, data), frameIndex)
	require.NoError(t, err)
	return frame.convertToImage().RGBAAt(position, position)
}

func TestEveryBitOfAPNGChangesItsContent(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		bounds := image.Rect(0, 0, 3, 2)
		shallow, deep, grey := image.NewNRGBA(bounds), image.NewNRGBA64(bounds), image.NewGray16(bounds)
		kind := rapid.IntRange(0, 2).Draw(r, "kind")
		picture, samples := []image.Image{shallow, deep, grey}[kind], [][]byte{shallow.Pix, deep.Pix, grey.Pix}[kind]
		copy(samples, rapid.SliceOfN(rapid.SampledFrom([]byte{0, 1, 128, 255}), len(samples), len(samples)).Draw(r, "samples"))
		before := describeBytes(t, encodePNG(r, picture))
		assert.Equal(r, before, describeBytes(t, encodePNG(r, picture)))
		samples[rapid.IntRange(0, len(samples)-1).Draw(r, "index")] ^= 1 << rapid.IntRange(0, 7).Draw(r, "bit")
		assert.NotEqual(r, before.Content, describeBytes(t, encodePNG(r, picture)).Content)
	})
}

func TestParametersShowDepthAndQuality(t *testing.T) {
	bounds := image.Rect(0, 0, 8, 8)
	assert.Equal(t, "bit_depth=16 png_colour_type=0", describeBytes(t, encodePNG(t, image.NewGray16(bounds))).Parameters)
	assert.Equal(t, "bit_depth=8 png_colour_type=6", describeBytes(t, encodePNG(t, image.NewNRGBA(bounds))).Parameters)
	seen := map[string]bool{}
	for quality := 50; quality <= 100; quality++ {
		parameters := describeBytes(t, encodeJPEG(t, quality)).Parameters
		assert.Contains(t, parameters, "jpeg_subsampling=2x2")
		assert.False(t, seen[parameters], "quality %d", quality)
		seen[parameters] = true
	}
}

// encodeGIF returns a red frame, a blue square in its corner, and a transparent frame.
func encodeGIF(t require.TestingT, disposal byte, lastDelay int) []byte {
	animation := gif.GIF{Delay: []int{10, 10, lastDelay}, Disposal: []byte{gif.DisposalNone, disposal, gif.DisposalNone}}
	for index, colour := range []color.Color{opaqueRed, opaqueBlue, color.Transparent} {
		side := 16 - 8*(index%2)
		animation.Image = append(animation.Image, image.NewPaletted(image.Rect(0, 0, side, side), color.Palette{colour, color.White}))
	}
	var data bytes.Buffer
	require.NoError(t, gif.EncodeAll(&data, &animation))
	return data.Bytes()
}

func TestGIFDisposalAndDelaysCount(t *testing.T) {
	for disposal, expected := range map[byte]color.RGBA{gif.DisposalNone: {B: 255, A: 255}, gif.DisposalBackground: {}, gif.DisposalPrevious: {R: 255, A: 255}} {
		assert.Equal(t, expected, readPixel(t, encodeGIF(t, disposal, 10), 2, 0), "disposal %d", disposal)
	}
	even, held := describeBytes(t, encodeGIF(t, gif.DisposalNone, 10)), describeBytes(t, encodeGIF(t, gif.DisposalNone, 90))
	assert.Equal(t, []float64{0, 0.1, 0.2, 1.1}, held.Timestamps)
	assert.Equal(t, even.Pixels, held.Pixels)
	assert.NotEqual(t, even.Content, held.Content)
}

func TestAnimatedWebPIsComposited(t *testing.T) {
	const dispose, replace = 1, 2
	translucentBlue := color.NRGBA{B: 255, A: 51}
	data := encodeWebP(encodeWebPFrame(0, 16, opaqueRed, 0), encodeWebPFrame(8, 8, translucentBlue, dispose), encodeWebPFrame(0, 4, translucentBlue, replace))
	clip := describeBytes(t, data)
	assert.Equal(t, 3, clip.Frames)
	assert.Equal(t, 10.0, clip.FPS)
	assert.Equal(t, color.RGBA{R: 204, B: 51, A: 255}, readPixel(t, data, 1, 8), "blended")
	assert.Equal(t, color.RGBA{}, readPixel(t, data, 2, 8), "disposed")
	assert.Equal(t, color.RGBA{B: 51, A: 51}, readPixel(t, data, 2, 0), "replaced")
	assert.Equal(t, color.RGBA{R: 255, A: 255}, readPixel(t, data, 2, 6), "untouched")

	_, err := Tools{}.Describe(writeFile(t, encodeWebP(encodeWebPFrame(10, 8, opaqueRed, 0))))
	assert.ErrorContains(t, err, "outside the canvas")
}

func FuzzWebP(f *testing.F) {
	f.Add(encodeWebP(encodeWebPFrame(0, 16, opaqueRed, 0), encodeWebPFrame(8, 8, opaqueBlue, 3)))
	f.Fuzz(func(t *testing.T, data []byte) {
		canvas := image.Rect(0, 0, 16, 16)
		layers, _, _ := readWebP(data, canvas)
		for _, frame := range layers {
			assert.True(t, frame.bounds.In(canvas))
			if picture, err := frame.decode(); err == nil {
				assert.Equal(t, frame.bounds.Size(), picture.Bounds().Size())
			}
		}
	})
}

func FuzzImageHeaders(f *testing.F) {
	f.Add(encodeJPEG(f, 75))
	f.Add(GeneratePicture(4, 4, 1))
	f.Fuzz(func(t *testing.T, data []byte) {
		assert.GreaterOrEqual(t, len(listJPEGParameters(data)), 2)
		assert.LessOrEqual(t, len(listPNGParameters(data)), 2)
		assert.False(t, isAnimatedPNG(data) && !bytes.Contains(data, []byte("acTL")))
	})
}
