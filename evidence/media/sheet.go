package media

import (
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"slices"

	"sgl-diffusion-engine/evidence"
)

const (
	differenceGain    = 4
	maxInputCount     = 8
	maxSheetChannels  = 8
	spectrogramHeight = 4 * bandCount
)

// SheetSpec is what a contact sheet shows.
type SheetSpec struct {
	Baseline, Candidate string // paths
	Distance            evidence.Distance
	Prompt              string
	InputImages         []string // paths
}

// WriteSheet writes a PNG with the prompt, the input images, chosen frames, the worst region at full resolution and the audio.
func (t Tools) WriteSheet(out io.Writer, spec SheetSpec) error {
	distance := spec.Distance
	frames := selectSheetFrames(distance)
	var frameRows [3][]tile
	var regionSections [2]section
	comparison, err := t.visitFramePairs(spec.Baseline, spec.Candidate, func(index int, a, b Frame) error {
		if !slices.Contains(frames, index) {
			return nil
		}
		pictures := [3]*image.RGBA{a.convertToImage(), b.convertToImage(), computeDifferenceFrame(a, b).convertToImage()}
		for row, caption := range formatFrameCaptions(distance, index) {
			frameRows[row] = append(frameRows[row], tile{caption, scaleToTile(pictures[row])})
		}
		if region := distance.WorstRegion; index == region.Frame && region.Width > 0 {
			regionSections[0] = buildRegionSection("region", pictures, region, distance.Region[index])
		}
		if region := distance.WorstTexture; index == region.Frame && region.Width > 0 && !getRegionBounds(region).Overlaps(getRegionBounds(distance.WorstRegion)) {
			regionSections[1] = buildRegionSection("change of texture", pictures, region, distance.Texture[index])
		}
		return nil
	})
	if err != nil {
		return err
	}
	sections := []section{{text: "prompt: " + spec.Prompt, tiles: t.buildInputTiles(spec.InputImages)}}
	if len(frames) == 1 {
		sections = append(sections, section{tiles: slices.Concat(frameRows[:]...)})
	} else {
		sections = append(sections, section{tiles: frameRows[0]}, section{tiles: frameRows[1]}, section{tiles: frameRows[2]})
	}
	sections = slices.Concat(sections, regionSections[:], buildAudioSections(comparison, distance.Audio))
	return (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(out, renderSections(sections, max(3, len(frames))))
}

// selectSheetFrames returns the first, the middle and the last frame, and the worst by each measure.
// Flicker shows only between two frames, so its predecessor is included.
func selectSheetFrames(d evidence.Distance) []int {
	const minVisibleFlicker = 1.0
	findMaximum := func(values []float64) int { return slices.Index(values, slices.Max(values)) }
	frames := []int{0, len(d.SSIM) / 2, len(d.SSIM) - 1, d.FindWorstFrame(), d.WorstRegion.Frame, d.WorstTexture.Frame}
	if len(d.LPIPS) > 0 {
		frames = append(frames, findMaximum(d.LPIPS))
	}
	if worst := findMaximum(d.Flicker); d.Flicker[worst] >= minVisibleFlicker {
		frames = append(frames, worst-1, worst)
	}
	slices.Sort(frames)
	return slices.Compact(frames)
}

func formatFrameCaptions(d evidence.Distance, index int) [3]string {
	captions := [3]string{
		fmt.Sprintf("baseline, frame %d", index+1),
		fmt.Sprintf("candidate, SSIM %.3f, %.1f dB", d.SSIM[index], d.PSNR[index]),
		fmt.Sprintf("difference x%d, flicker %.1f, colour %.1f", differenceGain, d.Flicker[index], d.Colour[index]),
	}
	if index == d.FindWorstFrame() {
		captions[1] += " (worst)"
	}
	if d.Alpha[index] > 0 {
		captions[1] += fmt.Sprintf(", alpha %.1f", d.Alpha[index])
	}
	return captions
}

// buildInputTiles reports an unreadable input in its caption, since that is no fault of the run.
func (t Tools) buildInputTiles(paths []string) (tiles []tile) {
	for index, path := range paths[:min(len(paths), maxInputCount)] {
		caption := fmt.Sprintf("input image %d of %d", index+1, len(paths))
		if picture, err := t.readInputImage(path); err != nil {
			tiles = append(tiles, tile{caption + " is unreadable", image.NewRGBA(image.Rectangle{})})
		} else {
			tiles = append(tiles, tile{caption, scaleToTile(picture)})
		}
	}
	return tiles
}

func getRegionBounds(region evidence.Region) image.Rectangle {
	return image.Rect(region.X, region.Y, region.X+region.Width, region.Y+region.Height)
}

// buildRegionSection cuts an unscaled tile around region from the baseline, the candidate and their difference.
func buildRegionSection(measureName string, pictures [3]*image.RGBA, region evidence.Region, levels float64) section {
	var tiles []tile
	size := pictures[0].Rect.Size()
	centreOn := func(start, length, limit int) int { return max(0, min(start+(length-tileSide)/2, limit-tileSide)) }
	corner := image.Pt(centreOn(region.X, region.Width, size.X), centreOn(region.Y, region.Height, size.Y))
	for index, name := range []string{"baseline", "candidate", fmt.Sprintf("difference x%d", differenceGain)} {
		crop := pictures[index].SubImage(image.Rect(0, 0, tileSide, tileSide).Add(corner))
		tiles = append(tiles, tile{fmt.Sprintf("%s, from (%d, %d)", name, corner.X, corner.Y), crop})
	}
	return section{fmt.Sprintf("worst %s at full resolution: %.1f levels in frame %d, %dx%d pixels at (%d, %d)",
		measureName, levels, region.Frame+1, region.Width, region.Height, region.X, region.Y), tiles}
}

// computeDifferenceFrame shows a difference in alpha in all three channels.
func computeDifferenceFrame(a, b Frame) Frame {
	subtract := func(x, y byte) byte { return max(x, y) - min(x, y) }
	levels := make([]byte, len(a.RGB))
	for i := range levels {
		levels[i] = byte(min(255, differenceGain*int(max(subtract(a.RGB[i], b.RGB[i]), subtract(a.getAlpha(i/3), b.getAlpha(i/3))))))
	}
	return Frame{Width: a.Width, Height: a.Height, RGB: levels}
}

// buildAudioSections draws the spectrograms of each channel, since the agent that reviews cannot listen.
func buildAudioSections(comparison Comparison, distance *evidence.AudioDistance) (sections []section) {
	if distance == nil || distance.Spectrogram == 0 {
		return nil
	}
	for streamIndex, stream := range comparison.baselineAudio {
		floor := findLevelFloor(stream.channels)
		for channel, baseline := range stream.channels {
			candidate := getOrZero(getOrZero(comparison.candidateAudio, streamIndex).channels, channel)
			heading := fmt.Sprintf("audio stream %d, channel %d (x: time, y: frequency)", streamIndex+1, channel+1)
			sections = append(sections, section{heading, []tile{
				{"baseline", drawSpectrogram(baseline, len(baseline), floor)}, {"candidate", drawSpectrogram(candidate, len(baseline), floor)},
			}})
		}
	}
	summary := section{text: fmt.Sprintf("audio, worst channel: spectrogram distance %.1f dB, spectrum distance %.1f dB", distance.Spectrogram, distance.Spectrum)}
	return append([]section{summary}, sections[:min(len(sections), maxSheetChannels)]...)
}

func drawSpectrogram(channel []bandPowers, hopCount int, floor float64) image.Image {
	picture := image.NewGray(image.Rect(0, 0, tileSide, spectrogramHeight))
	for x := range tileSide {
		powers := getOrZero(channel, x*hopCount/tileSide)
		for y := range spectrogramHeight {
			level := computeLevel(powers[bandCount-1-y*bandCount/spectrogramHeight], floor)
			picture.SetGray(x, y, color.Gray{Y: byte(min(255, 255*level/dynamicRange))})
		}
	}
	return picture
}
