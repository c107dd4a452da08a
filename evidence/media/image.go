package media

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"hash"
	"image"
	"image/draw"
	"image/gif"
	"io"
	"slices"
	"strings"
	"time"

	"sgl-diffusion-engine/evidence"
)

// layer is one stored frame of an image file: a rectangle that is drawn on the canvas.
type layer struct {
	decode   func() (image.Image, error)
	bounds   image.Rectangle
	operator draw.Op
	duration time.Duration
	// disposal is one of image/gif's methods. It applies after the frame has been shown.
	disposal byte
}

// imageDecoder composites a still image, a GIF or an animated WebP.
type imageDecoder struct {
	format     string
	fps        float64
	parameters []string
	timestamps []float64

	canvas  *image.RGBA
	layers  []layer // those not yet drawn
	samples hash.Hash
}

func newImageDecoder(data []byte, format string, config image.Config) (decoder, error) {
	d := &imageDecoder{format: format, canvas: image.NewRGBA(image.Rect(0, 0, config.Width, config.Height)), samples: sha256.New()}
	var err error
	switch format {
	case "gif":
		d.layers, d.parameters, err = readGIF(data)
	case "webp":
		d.layers, d.parameters, err = readWebP(data, d.canvas.Rect)
	case "png":
		d.parameters = listPNGParameters(data)
	case "jpeg":
		d.parameters = listJPEGParameters(data)
	}
	if err != nil {
		return nil, err
	}
	if orientation := readOrientation(bytes.NewReader(data), format); orientation != 1 {
		d.parameters = append(d.parameters, fmt.Sprintf("orientation=%d", orientation))
		d.samples.Write([]byte{byte(orientation)})
	}
	if len(d.layers) > 0 {
		d.computeTiming()
		return d, nil
	}
	decodeStill := func() (image.Image, error) {
		picture, _, err := image.Decode(bytes.NewReader(data))
		return picture, err
	}
	d.layers = []layer{{decode: decodeStill, bounds: d.canvas.Rect, operator: draw.Src}}
	return d, nil
}

// computeTiming ends the timestamps with the end of the last frame, so that its duration counts too.
func (d *imageDecoder) computeTiming() {
	const minDuration = 10 * time.Millisecond
	d.fps, d.timestamps = float64(time.Second)/float64(max(minDuration, d.layers[0].duration)), []float64{0}
	var elapsed time.Duration
	for _, frame := range d.layers {
		elapsed += frame.duration
		d.timestamps = append(d.timestamps, elapsed.Seconds())
	}
}

func readGIF(data []byte) (layers []layer, parameters []string, err error) {
	animation, err := gif.DecodeAll(bytes.NewReader(data))
	if err != nil {
		return nil, nil, err
	}
	for i, picture := range animation.Image {
		layers = append(layers, layer{
			decode: func() (image.Image, error) { return picture, nil }, bounds: picture.Rect, operator: draw.Over,
			duration: time.Duration(animation.Delay[i]) * 10 * time.Millisecond, disposal: animation.Disposal[i],
		})
	}
	return layers, []string{fmt.Sprintf("loop_count=%d", animation.LoopCount)}, nil
}

func (d *imageDecoder) next(into *Frame) error {
	if len(d.layers) == 0 {
		return io.EOF
	}
	current := d.layers[0]
	d.layers = d.layers[1:]
	picture, err := current.decode()
	if err != nil {
		return err
	}
	if err := into.resize(d.canvas.Rect.Dx(), d.canvas.Rect.Dy()); err != nil {
		return err
	}
	for _, plane := range listLossyPlanes(picture) {
		d.samples.Write(plane)
	}
	var previous []byte
	if current.disposal == gif.DisposalPrevious {
		previous = slices.Clone(d.canvas.Pix)
	}
	draw.Draw(d.canvas, current.bounds, picture, picture.Bounds().Min, current.operator)
	into.setPixels(d.canvas.Pix)
	switch current.disposal {
	case gif.DisposalBackground:
		draw.Draw(d.canvas, current.bounds, image.Transparent, image.Point{}, draw.Src)
	case gif.DisposalPrevious:
		d.canvas.Pix = previous
	}
	return nil
}

// listLossyPlanes returns the samples of picture if conversion to a Frame loses some of their bits.
func listLossyPlanes(picture image.Image) [][]byte {
	switch picture := picture.(type) {
	case *image.NRGBA:
		if !picture.Opaque() {
			return [][]byte{picture.Pix}
		}
	case *image.NRGBA64:
		return [][]byte{picture.Pix}
	case *image.RGBA64:
		return [][]byte{picture.Pix}
	case *image.Gray16:
		return [][]byte{picture.Pix}
	case *image.CMYK:
		return [][]byte{picture.Pix}
	case *image.YCbCr:
		return [][]byte{picture.Y, picture.Cb, picture.Cr}
	case *image.NYCbCrA:
		return [][]byte{picture.Y, picture.Cb, picture.Cr}
	}
	return nil
}

func (d *imageDecoder) describe(clip *evidence.Clip, content io.Writer) ([]spectrogram, error) {
	clip.Format, clip.FPS, clip.Parameters, clip.Timestamps = d.format, d.fps, strings.Join(d.parameters, " "), d.timestamps
	_, err := content.Write(d.samples.Sum(nil))
	return nil, err
}

func (*imageDecoder) close() {}
