package media

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/image/font"
	"pgregory.net/rapid"
)

func renderSheet(t *testing.T, spec SheetSpec) *image.RGBA {
	comparison, err := Tools{}.Compare(spec.Baseline, spec.Candidate)
	require.NoError(t, err)
	spec.Distance = *comparison.Distance
	var data bytes.Buffer
	require.NoError(t, Tools{}.WriteSheet(&data, spec))
	sheet, err := png.Decode(&data)
	require.NoError(t, err)
	return sheet.(*image.RGBA)
}

func TestSheetShowsThePromptTheInputAndTheWorstRegion(t *testing.T) {
	random, picture := rand.New(rand.NewPCG(1, 2)), buildFrame(1280, 720, func(x, y, _ int) int { return (x + y) / 8 }).convertToImage()
	spec := SheetSpec{Baseline: writeFile(t, encodePNG(t, picture)), Prompt: "一只猫"}
	noise := buildFrame(40, 40, func(_, _, _ int) int { return random.IntN(256) }).convertToImage()
	draw.Draw(picture, noise.Rect.Add(image.Pt(1100, 600)), noise, image.Point{}, draw.Src)
	spec.Candidate = writeFile(t, encodePNG(t, picture))
	input := buildFrame(50, 30, func(_, _, channel int) int { return 10 + 100*channel }).convertToImage()

	plain := renderSheet(t, spec)
	for y := range 40 {
		assert.True(t, bytes.Contains(plain.Pix, noise.Pix[y*noise.Stride:][:noise.Stride]), "row %d of the noise is shown unscaled", y)
	}
	assert.False(t, bytes.Contains(plain.Pix, input.Pix[:input.Stride]))
	spec.Prompt = "一只狗"
	assert.False(t, bytes.Equal(plain.Pix, renderSheet(t, spec).Pix), "the prompts differ in one Chinese character")
	spec.InputImages = []string{"missing.png", writeFile(t, encodePNG(t, input))}
	assert.True(t, bytes.Contains(renderSheet(t, spec).Pix, input.Pix[:input.Stride]))
}

func TestWrapTextKeepsEveryCharacterInsideTheSheet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOfN(rapid.RuneFrom([]rune("ab -,éЖ猫の한")), 1, 300, -1).Draw(t, "text")
		lines := wrapText(text, 40)
		assert.Equal(t, strings.ReplaceAll(text, " ", ""), strings.ReplaceAll(strings.Join(lines, ""), " ", ""))
		for _, line := range lines {
			assert.LessOrEqual(t, font.MeasureString(sheetFace, strings.TrimSpace(line)).Ceil(), 40*glyphWidth, line)
		}
	})
}

func TestWrapTextBoundsLongPromptsAndSpellsMissingGlyphs(t *testing.T) {
	assert.Equal(t, []string{"café <U+001B>[1m <U+1F408>"}, wrapText("cafe\u0301\n\x1b[1m 🐈", 80))
	lines := wrapText(strings.Repeat("猫", 1000), 20)
	assert.Len(t, lines, maxLineCount+1)
	assert.Contains(t, lines[maxLineCount], "60 more lines")
}

func TestOrientationMovesTheFirstPixel(t *testing.T) {
	picture, marker := image.NewRGBA(image.Rect(0, 0, 3, 2)), color.RGBA{R: 255, A: 255}
	picture.SetRGBA(0, 0, marker)
	for index, expected := range []image.Point{{0, 0}, {2, 0}, {2, 1}, {0, 1}, {0, 0}, {1, 0}, {1, 2}, {0, 2}} {
		assert.Equal(t, marker, applyOrientation(picture, index+1).RGBAAt(expected.X, expected.Y), "orientation %d", index+1)
	}
}
