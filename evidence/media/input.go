package media

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"math"
	"math/rand/v2"
	"os"

	"github.com/bep/imagemeta"
	"golang.org/x/image/draw"
	"golang.org/x/image/math/f64"
)

var formatsWithEXIF = map[string]imagemeta.ImageFormat{"jpeg": imagemeta.JPEG, "png": imagemeta.PNG, "webp": imagemeta.WebP}

// GetInputSize returns the size of an input picture after its EXIF rotation, or that of a video's frames.
func (t Tools) GetInputSize(path string) (width, height int, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, 0, err
	}
	defer file.Close()
	config, format, err := image.DecodeConfig(file)
	if errors.Is(err, image.ErrFormat) {
		clip, err := t.Describe(path)
		return clip.Width, clip.Height, err
	}
	if err != nil {
		return 0, 0, err
	}
	if max(config.Width, config.Height) > maxSide {
		return 0, 0, fmt.Errorf("its size of %dx%d is over the limit of %d pixels a side", config.Width, config.Height, maxSide)
	}
	if readOrientation(file, format) >= firstTransposedOrientation {
		return config.Height, config.Width, nil
	}
	return config.Width, config.Height, nil
}

// EXIF orientations from this one to 8 swap width and height.
const firstTransposedOrientation = 5

// readOrientation returns the EXIF orientation, or 1 (upright) if the metadata is absent or unreadable.
func readOrientation(file io.ReaderAt, format string) int {
	orientation := 1
	metadataFormat, hasEXIF := formatsWithEXIF[format]
	if !hasEXIF {
		return orientation
	}
	_, _ = imagemeta.Decode(imagemeta.Options{
		R: io.NewSectionReader(file, 0, math.MaxInt64), ImageFormat: metadataFormat, Sources: imagemeta.EXIF,
		HandleTag: func(tag imagemeta.TagInfo) error {
			if value, isNumber := tag.Value.(uint16); isNumber && tag.Tag == "Orientation" && value >= 1 && value <= 8 {
				orientation = int(value)
			}
			return nil
		},
	})
	return orientation
}

// readInputImage returns the first frame of an input file, after its EXIF rotation.
func (t Tools) readInputImage(path string) (image.Image, error) {
	frame, err := t.readFrame(path, 0)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	_, format, _ := image.DecodeConfig(file) // a video has no format, and so no orientation
	return applyOrientation(frame.convertToImage(), readOrientation(file, format)), nil
}

func applyOrientation(picture *image.RGBA, orientation int) *image.RGBA {
	width, height := float64(picture.Rect.Dx()), float64(picture.Rect.Dy())
	transform, isRotated := map[int]f64.Aff3{
		2: {-1, 0, width, 0, 1, 0}, 3: {-1, 0, width, 0, -1, height}, 4: {1, 0, 0, 0, -1, height}, 5: {0, 1, 0, 1, 0, 0},
		6: {0, -1, height, 1, 0, 0}, 7: {0, -1, height, -1, 0, width}, 8: {0, 1, 0, -1, 0, width},
	}[orientation]
	if !isRotated {
		return picture
	}
	bounds := picture.Rect
	if orientation >= firstTransposedOrientation {
		bounds = image.Rect(0, 0, bounds.Dy(), bounds.Dx())
	}
	upright := image.NewRGBA(bounds)
	draw.NearestNeighbor.Transform(upright, transform, picture, picture.Rect, draw.Src, nil)
	return upright
}

// GeneratePicture returns a PNG of shaded discs on a gradient. The same seed gives the same bytes.
func GeneratePicture(width, height int, seed uint64) []byte {
	const discCount = 12
	random := rand.New(rand.NewPCG(seed, 0))
	drawColour := func() [3]int { return [3]int{random.IntN(256), random.IntN(256), random.IntN(256)} }
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	paint := func(area image.Rectangle, isInside func(x, y int) bool) {
		top, bottom, visible := drawColour(), drawColour(), area.Intersect(picture.Rect)
		for y := visible.Min.Y; y < visible.Max.Y; y++ {
			blend := func(channel int) uint8 {
				return uint8(top[channel] + (bottom[channel]-top[channel])*(y-area.Min.Y)/area.Dy())
			}
			for x := visible.Min.X; x < visible.Max.X; x++ {
				if isInside(x, y) {
					picture.SetRGBA(x, y, color.RGBA{blend(0), blend(1), blend(2), 255})
				}
			}
		}
	}
	paint(picture.Rect, func(int, int) bool { return true })
	for range discCount {
		centreX, centreY, radius := random.IntN(width), random.IntN(height), 1+random.IntN(1+min(width, height)/4)
		paint(image.Rect(centreX-radius, centreY-radius, centreX+radius, centreY+radius), func(x, y int) bool {
			return (x-centreX)*(x-centreX)+(y-centreY)*(y-centreY) < radius*radius
		})
	}
	var encoded bytes.Buffer
	_ = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&encoded, picture) // a buffer takes every write
	return encoded.Bytes()
}
