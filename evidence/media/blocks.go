package media

import (
	"bytes"
	"encoding/binary"
	"image"
	"math"
	"slices"

	"sgl-diffusion-engine/evidence"
)

const (
	blockSide  = 8 // in pixels
	regionSide = 4 // in blocks
	gridSide   = 4 // in cells, which divide the whole frame
)

// blockSums are sums over one block of the candidate's levels minus the baseline's.
type blockSums struct {
	difference [3]int32
	regionSums
}

// regionSums cannot overflow within a square of regionSide blocks.
type regionSums struct {
	squaredError, alphaSquaredError int32
	// roughness is the candidate's minus the baseline's: the sum of the absolute steps from each pixel to its upper left neighbour.
	roughness int32
}

func (s *regionSums) add(other regionSums) {
	s.squaredError += other.squaredError
	s.alphaSquaredError += other.alphaSquaredError
	s.roughness += other.roughness
}

// cellShifts are the mean differences of each channel in each cell.
type cellShifts [gridSide * gridSide][3]float64

// blockMeter derives the flicker, colour, region, texture and alpha measures from one pass over each pair of frames.
type blockMeter struct {
	size        image.Point // of a frame, in pixels
	columnCount int
	blocks      []blockSums
	previous    cellShifts
}

// measureFrames appends the measures of the next pair of frames to distance.
func (m *blockMeter) measureFrames(a, b Frame, distance *evidence.Distance) {
	m.sumBlocks(a, b)
	shifts, areas := m.computeCellShifts()
	if len(distance.Flicker) == 0 {
		m.previous = shifts
	}
	// A flicker of ±n levels changes the shift by 2n between frames.
	distance.Flicker = append(distance.Flicker, compareShifts(shifts, m.previous, areas)/2)
	distance.Colour = append(distance.Colour, compareShifts(shifts, cellShifts{}, areas))
	m.previous = shifts

	region, texture := m.findWorstSquares()
	region.appendTo(&distance.Region, &distance.WorstRegion)
	texture.appendTo(&distance.Texture, &distance.WorstTexture)

	alphaError := 0.0
	for _, block := range m.blocks {
		alphaError += float64(block.alphaSquaredError)
	}
	distance.Alpha = append(distance.Alpha, math.Sqrt(alphaError/float64(a.Width*a.Height)))
}

func (m *blockMeter) sumBlocks(a, b Frame) {
	m.size, m.columnCount = image.Pt(a.Width, a.Height), (a.Width+blockSide-1)/blockSide
	count := m.columnCount * ((a.Height + blockSide - 1) / blockSide)
	m.blocks = slices.Grow(m.blocks[:0], count)[:count]
	clear(m.blocks)
	stride, hasSameRGB, hasSameAlpha := 3*a.Width, bytes.Equal(a.RGB, b.RGB), bytes.Equal(a.Alpha, b.Alpha)
	for y := range a.Height {
		blocks := m.blocks[y/blockSide*m.columnCount:][:m.columnCount]
		if !hasSameRGB {
			addRowErrors(blocks, a.RGB[y*stride:][:stride], b.RGB[y*stride:][:stride])
		}
		if !hasSameRGB && y > 0 {
			addRowRoughness(blocks, a.RGB[(y-1)*stride:][:2*stride], b.RGB[(y-1)*stride:][:2*stride])
		}
		for x := 0; !hasSameAlpha && x < a.Width; x++ {
			difference := int32(b.getAlpha(y*a.Width+x)) - int32(a.getAlpha(y*a.Width+x))
			blocks[x/blockSide].alphaSquaredError += difference * difference
		}
	}
}

// addRowRoughness takes two consecutive rows of each frame.
func addRowRoughness(blocks []blockSums, a, b []byte) {
	stride := len(a) / 2
	for column := range blocks {
		start, end := max(3, 3*blockSide*column), min(stride, 3*blockSide*(column+1))
		blocks[column].roughness += int32(sumBlockSteps(b[stride+start:stride+end], b[start-3:]) - sumBlockSteps(a[stride+start:stride+end], a[start-3:]))
	}
}

// sumBlockSteps is sumAbsoluteDifferences, unrolled for the three words of a whole block's row.
func sumBlockSteps(a, b []byte) int {
	if len(a) != 3*blockSide || len(b) < 3*blockSide {
		return sumAbsoluteDifferences(a, b)
	}
	a0, a1, a2 := binary.LittleEndian.Uint64(a), binary.LittleEndian.Uint64(a[8:]), binary.LittleEndian.Uint64(a[16:])
	b0, b1, b2 := binary.LittleEndian.Uint64(b), binary.LittleEndian.Uint64(b[8:]), binary.LittleEndian.Uint64(b[16:])
	even := subtractLanes(a0, b0) + subtractLanes(a1, b1) + subtractLanes(a2, b2)
	odd := subtractLanes(a0>>8, b0>>8) + subtractLanes(a1>>8, b1>>8) + subtractLanes(a2>>8, b2>>8)
	return sumLanes(even + odd)
}

func addRowErrors(blocks []blockSums, a, b []byte) {
	for column := range blocks {
		size := min(len(a), 3*blockSide)
		spanA, spanB := a[:size], b[:size]
		a, b = a[size:], b[size:]
		var sumRed, sumGreen, sumBlue, squares int32
		for i := 2; i < size; i += 3 {
			red, green, blue := int32(spanB[i-2])-int32(spanA[i-2]), int32(spanB[i-1])-int32(spanA[i-1]), int32(spanB[i])-int32(spanA[i])
			sumRed, sumGreen, sumBlue = sumRed+red, sumGreen+green, sumBlue+blue
			squares += red*red + green*green + blue*blue
		}
		block := &blocks[column]
		block.difference[0] += sumRed
		block.difference[1] += sumGreen
		block.difference[2] += sumBlue
		block.squaredError += squares
	}
}

// getPixelBounds returns the pixels of a square of blocks, clipped to the frame.
func (m *blockMeter) getPixelBounds(column, row, side int) image.Rectangle {
	return image.Rect(column*blockSide, row*blockSide, min(m.size.X, (column+side)*blockSide), min(m.size.Y, (row+side)*blockSide))
}

// computeCellShifts also returns each cell's share of the frame's area. A frame of few blocks has empty cells.
func (m *blockMeter) computeCellShifts() (shifts cellShifts, areas [gridSide * gridSide]float64) {
	rowCount := len(m.blocks) / m.columnCount
	for index, block := range m.blocks {
		column, row := index%m.columnCount, index/m.columnCount
		cell, bounds := row*gridSide/rowCount*gridSide+column*gridSide/m.columnCount, m.getPixelBounds(column, row, 1)
		areas[cell] += float64(bounds.Dx() * bounds.Dy())
		for channel, difference := range block.difference {
			shifts[cell][channel] += float64(difference)
		}
	}
	for cell := range shifts {
		for channel := range 3 {
			shifts[cell][channel] /= max(1, areas[cell])
		}
		areas[cell] /= float64(m.size.X * m.size.Y)
	}
	return shifts, areas
}

// compareShifts returns the root mean square of a minus b over the cells, for the worst channel.
func compareShifts(a, b cellShifts, areas [gridSide * gridSide]float64) float64 {
	var squares [3]float64
	for cell, area := range areas {
		for channel := range squares {
			difference := a[cell][channel] - b[cell][channel]
			squares[channel] += area * difference * difference
		}
	}
	return math.Sqrt(slices.Max(squares[:]))
}

// worstSquare is the largest value of a measure over the squares of regionSide blocks.
type worstSquare struct {
	value  float64
	bounds image.Rectangle
}

func (w *worstSquare) update(value float64, bounds image.Rectangle) {
	if value > w.value {
		w.value, w.bounds = value, bounds
	}
}

// appendTo appends the value of the next frame to series, and sets location if it is the largest so far.
func (w *worstSquare) appendTo(series *[]float64, location *evidence.Region) {
	if w.value > getOrZero(*series, location.Frame) {
		*location = evidence.Region{Frame: len(*series), X: w.bounds.Min.X, Y: w.bounds.Min.Y, Width: w.bounds.Dx(), Height: w.bounds.Dy()}
	}
	*series = append(*series, w.value)
}

// findWorstSquares returns the largest root mean square error, in colour or in alpha, and the largest change in roughness.
// A displaced edge causes as much error as noise does, but it leaves the roughness as it was.
func (m *blockMeter) findWorstSquares() (region, texture worstSquare) {
	rowCount := len(m.blocks) / m.columnCount
	// strip holds, for each column, the sums over the rows of the current squares.
	strip := make([]regionSums, m.columnCount)
	for row := range max(1, rowCount-regionSide+1) {
		clear(strip)
		for y := row; y < min(rowCount, row+regionSide); y++ {
			for column, block := range m.blocks[y*m.columnCount:][:m.columnCount] {
				strip[column].add(block.regionSums)
			}
		}
		for column := range max(1, m.columnCount-regionSide+1) {
			var square regionSums
			for _, sums := range strip[column:min(m.columnCount, column+regionSide)] {
				square.add(sums)
			}
			bounds := m.getPixelBounds(column, row, regionSide)
			sampleCount := float64(3 * bounds.Dx() * bounds.Dy())
			region.update(float64(max(square.squaredError, 3*square.alphaSquaredError))/sampleCount, bounds)
			texture.update(math.Abs(float64(square.roughness))/sampleCount, bounds)
		}
	}
	region.value = math.Sqrt(region.value)
	return region, texture
}
