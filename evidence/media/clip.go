package media

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"math"

	"sgl-diffusion-engine/evidence"
)

const sketchSide = 8

// clipReader decodes a file and builds its Clip on the way.
type clipReader struct {
	path            string
	decoder         decoder
	frame, previous Frame
	clip            evidence.Clip
	pixels, content hash.Hash
	audio           []spectrogram
	sketch          [3 * sketchSide * sketchSide]float64
	done            bool
}

func (t Tools) openClip(path string) (*clipReader, error) {
	opened, err := t.open(path)
	return &clipReader{path: path, decoder: opened, pixels: sha256.New(), content: sha256.New()}, err
}

// advance reads the next frame, or completes the clip and sets done.
func (v *clipReader) advance() error {
	if v.done {
		return nil
	}
	v.frame, v.previous = v.previous, v.frame
	err := v.decoder.next(&v.frame)
	if errors.Is(err, io.EOF) {
		return v.finish()
	}
	if err != nil {
		return err
	}
	if v.clip.Frames > 0 && (v.frame.Width != v.clip.Width || v.frame.Height != v.clip.Height) {
		return errors.New("its frames differ in size")
	}
	v.clip.Width, v.clip.Height, v.clip.Frames = v.frame.Width, v.frame.Height, v.clip.Frames+1
	v.pixels.Write(v.frame.RGB)
	v.measureFrame()
	v.measureAlpha()
	return nil
}

func (v *clipReader) finish() (err error) {
	v.done = true
	if v.clip.Frames == 0 {
		return errors.New("it contains no frame")
	}
	v.clip.Pixels = hex.EncodeToString(v.pixels.Sum(nil))
	for _, sum := range v.sketch {
		v.clip.Sketch = append(v.clip.Sketch, byte(math.Round(sum/float64(v.clip.Frames))))
	}
	if v.clip.Encoding, err = readEncoderSettings(v.path); err != nil {
		return err
	}
	if v.audio, err = v.decoder.describe(&v.clip, v.content); err != nil {
		return err
	}
	if len(v.audio) > 0 {
		v.clip.Audio = v.audio[0].summarize()
	}
	v.clip.Transparency /= float64(v.clip.Frames)
	v.content.Write(fmt.Appendln(nil, v.clip.Width, v.clip.Height, v.clip.Pixels, v.clip.Timestamps))
	v.clip.Content = hex.EncodeToString(v.content.Sum(nil))
	return nil
}

func (v *clipReader) measureAlpha() {
	if len(v.frame.Alpha) == 0 {
		return
	}
	v.content.Write(fmt.Appendln(nil, "alpha of frame", v.clip.Frames))
	v.content.Write(v.frame.Alpha)
	sum := 0
	for _, alpha := range v.frame.Alpha {
		sum += 255 - int(alpha)
	}
	v.clip.Transparency += float64(sum) / float64(len(v.frame.Alpha))
}

func (v *clipReader) measureFrame() {
	pixels, width, height := v.frame.RGB, v.frame.Width, v.frame.Height
	stride := 3 * width
	var sums [3]float64
	var squares float64
	for cell := range sketchSide * sketchSide {
		column, row := cell%sketchSide, cell/sketchSide
		left, right := column*width/sketchSide, (column+1)*width/sketchSide
		top, bottom := row*height/sketchSide, (row+1)*height/sketchSide
		var cellSums [3]float64
		for y := top; y < bottom; y++ {
			levels, square := sumChannels(pixels[y*stride+3*left : y*stride+3*right])
			for channel, level := range levels {
				sums[channel] += float64(level)
				cellSums[channel] += float64(level)
			}
			squares += float64(square)
		}
		for channel, sum := range cellSums {
			v.sketch[3*cell+channel] += sum / float64(max(1, (right-left)*(bottom-top)))
		}
	}
	area := float64(width * height)
	variance := squares/area - (sums[0]*sums[0]+sums[1]*sums[1]+sums[2]*sums[2])/(area*area)
	steps := sumAbsoluteDifferences(pixels[stride:], pixels)
	for y := range height {
		steps += sumAbsoluteDifferences(pixels[y*stride+3:(y+1)*stride], pixels[y*stride:])
	}
	motion := 0
	if v.clip.Frames > 1 {
		motion = sumAbsoluteDifferences(pixels, v.previous.RGB)
	}
	v.clip.Contrast = append(v.clip.Contrast, math.Sqrt(max(0, variance/3)))
	v.clip.Sharpness = append(v.clip.Sharpness, float64(steps)/(6*area))
	v.clip.Motion = append(v.clip.Motion, float64(motion)/(3*area))
}

// sumChannels sums each channel of some pixels, and the squares of all.
func sumChannels(pixels []byte) (levels [3]int, squares int) {
	var r, g, b int
	for i := 2; i < len(pixels); i += 3 {
		red, green, blue := int(pixels[i-2]), int(pixels[i-1]), int(pixels[i])
		r, g, b, squares = r+red, g+green, b+blue, squares+red*red+green*green+blue*blue
	}
	return [3]int{r, g, b}, squares
}

// A word holds four 16-bit lanes. These masks select each lane's low byte and lowest bit.
const laneLowBytes, laneOnes = 0x00ff00ff00ff00ff, 0x0001000100010001

// subtractLanes returns, in each lane, the absolute difference of the low bytes of x and y.
func subtractLanes(x, y uint64) uint64 {
	difference := (x&laneLowBytes | laneOnes<<8) - y&laneLowBytes
	negative := ^difference >> 8 & laneOnes
	return (difference&laneLowBytes ^ negative*0xff) + negative
}

func sumLanes(word uint64) int { return int(word * laneOnes >> 48) }

// sumAbsoluteDifferences takes eight bytes at a time, as two words.
func sumAbsoluteDifferences(a, b []byte) (sum int) {
	for b = b[:len(a)]; len(a) >= 8 && len(b) >= 8; a, b = a[8:], b[8:] {
		x, y := binary.LittleEndian.Uint64(a), binary.LittleEndian.Uint64(b)
		sum += sumLanes(subtractLanes(x, y) + subtractLanes(x>>8, y>>8))
	}
	for i, level := range a {
		sum += int(max(level, b[i]) - min(level, b[i]))
	}
	return sum
}

// Describe decodes a file to its end.
func (t Tools) Describe(path string) (evidence.Clip, error) {
	v, err := t.openClip(path)
	if err != nil {
		return evidence.Clip{}, err
	}
	defer v.decoder.close()
	for err == nil && !v.done {
		err = v.advance()
	}
	return v.clip, err
}
