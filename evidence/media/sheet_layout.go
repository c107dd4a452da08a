package media

import (
	"fmt"
	"image"
	"image/color"
	"slices"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"github.com/hajimehoshi/bitmapfont/v4"
	"golang.org/x/image/draw"
	"golang.org/x/image/font"
	"golang.org/x/image/math/fixed"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"
)

const (
	tileSide     = 320
	tileGap      = 4
	lineHeight   = 18
	glyphWidth   = 6 // of a half-width character
	maxLineCount = 40
	checkerSide  = 8
)

// sheetFace covers Latin, Greek, Cyrillic, Arabic, Chinese, Japanese and Korean. It is decompressed on first use.
var sheetFace = bitmapfont.FaceSC

// tile is a picture of at most tileSide pixels a side, under a caption.
type tile struct {
	caption string
	picture image.Image
}

// section is a paragraph above rows of tiles. Either may be empty.
type section struct {
	text  string
	tiles []tile
}

func scaleToTile(picture image.Image) image.Image {
	size := picture.Bounds().Size()
	size = size.Mul(tileSide).Div(max(size.X, size.Y))
	scaled := image.NewRGBA(image.Rect(0, 0, max(1, size.X), max(1, size.Y)))
	draw.BiLinear.Scale(scaled, scaled.Rect, picture, picture.Bounds(), draw.Src, nil)
	return scaled
}

// renderSections stacks sections on a sheet that is columnCount tiles wide.
func renderSections(sections []section, columnCount int) *image.RGBA {
	width := tileGap + columnCount*(tileSide+tileGap)
	// A line of text is a tile without a picture.
	var rows [][]tile
	for _, part := range sections {
		for _, line := range wrapText(part.text, (width-2*tileGap)/glyphWidth) {
			rows = append(rows, []tile{{line, image.NewRGBA(image.Rectangle{})}})
		}
		rows = slices.AppendSeq(rows, slices.Chunk(part.tiles, columnCount))
	}
	tops := []int{0}
	for index, row := range rows {
		height := 0
		for _, item := range row {
			height = max(height, item.picture.Bounds().Dy())
		}
		tops = append(tops, tops[index]+lineHeight+height)
	}
	sheet := image.NewRGBA(image.Rect(0, 0, width, tops[len(rows)]+tileGap))
	draw.Draw(sheet, sheet.Rect, image.NewUniform(color.Gray{Y: 32}), image.Point{}, draw.Src)
	for index, row := range rows {
		for column, item := range row {
			drawTile(sheet, item, image.Pt(tileGap+column*(tileSide+tileGap), tops[index]+lineHeight))
		}
	}
	return sheet
}

// drawTile draws the picture at corner over a checkerboard, which shows its transparency, and the caption above it.
func drawTile(sheet *image.RGBA, item tile, corner image.Point) {
	pen := font.Drawer{Dst: sheet, Src: image.White, Face: sheetFace, Dot: fixed.P(corner.X, corner.Y-tileGap)}
	pen.DrawString(bitmapfont.PresentationForms(item.caption, bitmapfont.DirectionLeftToRight, language.Und))
	source := item.picture.Bounds()
	for y := range source.Dy() {
		for x := range source.Dx() {
			level := byte(153 + 51*((x/checkerSide+y/checkerSide)%2))
			sheet.SetRGBA(corner.X+x, corner.Y+y, color.RGBA{level, level, level, 255})
		}
	}
	draw.Draw(sheet, image.Rectangle{corner, corner.Add(source.Size())}, item.picture, source.Min, draw.Over)
}

// wrapText breaks text into lines of cellCount half-width characters. It spells a character that the font lacks
// as its code point, and replaces the lines after maxLineCount with their count.
func wrapText(text string, cellCount int) []string {
	if text == "" {
		return nil
	}
	var printable strings.Builder
	for _, character := range norm.NFC.String(text) {
		switch {
		case unicode.IsSpace(character):
			printable.WriteByte(' ')
		case unicode.IsPrint(character) && hasGlyph(character):
			printable.WriteRune(character)
		default:
			fmt.Fprintf(&printable, "<%U>", character)
		}
	}
	lines := strings.Split(ansi.Wrap(printable.String(), cellCount, ""), "\n")
	if len(lines) > maxLineCount {
		return append(lines[:maxLineCount], fmt.Sprintf("[%d more lines are in evidence.json]", len(lines)-maxLineCount))
	}
	return lines
}

// hasGlyph inspects the bitmap, because the font returns a blank one for a character that it lacks.
func hasGlyph(character rune) bool {
	bounds, mask, origin, _, isFound := sheetFace.Glyph(fixed.Point26_6{}, character)
	for y := 0; isFound && y < bounds.Dy(); y++ {
		for x := range bounds.Dx() {
			if _, _, _, alpha := mask.At(origin.X+x, origin.Y+y).RGBA(); alpha > 0 {
				return true
			}
		}
	}
	return false
}
