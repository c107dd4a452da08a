// Package media decodes outputs and measures them: alone, and against the baseline's.
package media

import (
	"errors"
	"fmt"
	"image"
	_ "image/jpeg" // registers the format
	_ "image/png"  // registers the format
	"io"
	"os"

	"sgl-diffusion-engine/evidence"
)

// Frame is one picture.
type Frame struct {
	Width, Height int
	// RGB has three bytes a pixel, composited over black.
	RGB []byte
	// Alpha has one byte a pixel, or none if the frame is opaque.
	Alpha []byte
}

func (f *Frame) resize(width, height int) error {
	if width < 1 || height < 1 || width > maxSide || height > maxSide {
		return fmt.Errorf("a frame of %dx%d is outside the limit of %d pixels a side", width, height, maxSide)
	}
	f.Width, f.Height, f.Alpha = width, height, f.Alpha[:0]
	if len(f.RGB) != 3*width*height {
		f.RGB = make([]byte, 3*width*height)
	}
	return nil
}

// setPixels fills a frame that already has its size from alpha-premultiplied RGBA bytes.
func (f *Frame) setPixels(rgba []byte) {
	isOpaque := true
	f.Alpha = f.Alpha[:0]
	for i := range f.Width * f.Height {
		copy(f.RGB[3*i:3*i+3], rgba[4*i:])
		isOpaque = isOpaque && rgba[4*i+3] == 255
	}
	for i := 3; !isOpaque && i < len(rgba); i += 4 {
		f.Alpha = append(f.Alpha, rgba[i])
	}
}

func (f Frame) getAlpha(pixelIndex int) byte {
	if len(f.Alpha) == 0 {
		return 255
	}
	return f.Alpha[pixelIndex]
}

func (f Frame) convertToImage() *image.RGBA {
	picture := image.NewRGBA(image.Rect(0, 0, f.Width, f.Height))
	for i := range f.Width * f.Height {
		copy(picture.Pix[4*i:], f.RGB[3*i:3*i+3])
		picture.Pix[4*i+3] = f.getAlpha(i)
	}
	return picture
}

const maxSide = 16384

// ErrTool marks a failure of ffmpeg or LPIPS itself, which says nothing about the file.
var ErrTool = errors.New("a measurement tool failed")

// decoder yields a file's frames one at a time, and then io.EOF.
type decoder interface {
	next(into *Frame) error
	// describe fills in what is known once the last frame has been read. It writes to content a digest of
	// what the frames omit, and returns the spectrogram of each audio stream.
	describe(clip *evidence.Clip, content io.Writer) ([]spectrogram, error)
	close()
}

// Tools are the programs that measuring may need. Only videos and animated PNGs need FFmpeg.
type Tools struct {
	FFmpeg string
	LPIPS  *LPIPS
}

func (t Tools) open(path string) (decoder, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	config, format, err := image.DecodeConfig(file)
	if errors.Is(err, image.ErrFormat) {
		return t.openVideo(path)
	}
	if err == nil {
		err = new(Frame).resize(config.Width, config.Height)
	}
	if err != nil {
		return nil, err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	data, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	if format == "png" && isAnimatedPNG(data) {
		return t.openVideo(path)
	}
	return newImageDecoder(data, format, config)
}
