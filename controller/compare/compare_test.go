package compare

import (
	"bytes"
	"image"
	"image/jpeg"
	"image/png"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence/media"
)

func writeFile(t *testing.T, dir, name string, data []byte) string {
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	return filepath.Join(dir, name)
}

func decodePicture(t *testing.T) image.Image {
	picture, err := png.Decode(bytes.NewReader(media.GeneratePicture(96, 64, 1)))
	require.NoError(t, err)
	return picture
}

// writePNG saves a picture with a transparent left half, after change has edited each pixel's R, G, B and A.
func writePNG(t *testing.T, change func(x, y int, pixel []byte)) string {
	picture := image.NewNRGBA(image.Rect(0, 0, 96, 64))
	for y := range 64 {
		for x := range 96 {
			pixel := picture.Pix[picture.PixOffset(x, y):][:4]
			copy(pixel, []byte{byte(50 + x), byte(50 + y), 100, byte(255 * (x / 48))})
			change(x, y, pixel)
		}
	}
	var data bytes.Buffer
	require.NoError(t, png.Encode(&data, picture))
	return writeFile(t, t.TempDir(), "picture.png", data.Bytes())
}

func TestImagesAreClassified(t *testing.T) {
	keepPixel := func(_, _ int, _ []byte) {}
	for name, test := range map[string]struct {
		change  func(x, y int, pixel []byte)
		class   campaign.Class
		finding string
	}{
		"unchanged":     {keepPixel, campaign.Exact, ""},
		"rounding":      {func(x, y int, pixel []byte) { pixel[0] += byte((x + y) % 2) }, campaign.Lossless, ""},
		"hidden colour": {func(_, _ int, pixel []byte) { pixel[2] &= pixel[3] }, campaign.Lossless, ""},
		"colour cast":   {func(_, _ int, pixel []byte) { pixel[2] += 10 }, campaign.High, "the colour shift is 7.1 levels"},
		"opaque black": {func(x, _ int, pixel []byte) {
			if x < 48 {
				copy(pixel, []byte{0, 0, 0, 255})
			}
		}, campaign.High, "has lost its alpha channel"},
	} {
		report, err := MeasurePaths(writePNG(t, keepPixel), writePNG(t, test.change), Options{FFmpeg: "unused"})
		require.NoError(t, err)
		assert.Equal(t, test.class, report.QualityClass, name)
		assert.Equal(t, test.class == campaign.Exact, report.Identical, name)
		assert.Equal(t, test.finding == "", len(report.Findings) == 0, name)
		assert.Contains(t, report.Findings.String(), test.finding, name)
	}
}

func TestJPEGQualityIsFrozen(t *testing.T) {
	var paths []string
	for _, quality := range []int{95, 75} {
		var data bytes.Buffer
		require.NoError(t, jpeg.Encode(&data, decodePicture(t), &jpeg.Options{Quality: quality}))
		paths = append(paths, writeFile(t, t.TempDir(), "picture.jpg", data.Bytes()))
	}
	report, err := MeasurePaths(paths[0], paths[1], Options{FFmpeg: "unused"})
	require.NoError(t, err)
	assert.Contains(t, report.Findings.String(), "workload_changed: picture.jpg is encoded with jpeg_mean_quantizer=")
}

func TestDirectoriesArePairedByName(t *testing.T) {
	baseline, candidate, options := t.TempDir(), t.TempDir(), Options{FFmpeg: "unused"}
	_, err := MeasurePaths(baseline, candidate, options)
	require.ErrorContains(t, err, "contains no file")
	for index, name := range []string{"a.png", "b 猫.PNG", "c.png"} {
		writeFile(t, baseline, name, media.GeneratePicture(32, 32, uint64(index)))
	}
	writeFile(t, candidate, "b 猫.PNG", media.GeneratePicture(32, 32, 9))
	file := writeFile(t, candidate, "a.png", media.GeneratePicture(32, 32, 0))
	report, err := MeasurePaths(baseline, candidate, options)
	require.NoError(t, err)
	require.Len(t, report.Pairs, 3)
	assert.True(t, report.Pairs[0].Identical)
	assert.False(t, report.Identical)
	assert.Equal(t, report.Pairs[1].Measures, report.Measures)
	assert.Equal(t, 1, report.Pairs[1].WorstRegionBounds.Frame)
	assert.Contains(t, report.Findings.String(), "c.png is unreadable")
	assert.Contains(t, report.Findings.String(), "(worst at b 猫.PNG)")
	_, err = MeasurePaths(baseline, file, options)
	assert.ErrorContains(t, err, "two files or two directories")
}
