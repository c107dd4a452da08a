package evidence

import (
	"math"
	"slices"
)

// Clip is what one output shows by itself. An image is a clip of one frame. Levels run from 0 to 255.
type Clip struct {
	Width    int     `json:"width"`
	Height   int     `json:"height"`
	Frames   int     `json:"frames"`
	FPS      float64 `json:"fps"`
	Format   string  `json:"format"`
	Encoding string  `json:"encoding"`
	Audio    *Audio  `json:"audio"`
	Pixels   string  `json:"pixels"` // the digest of the decoded frames, as 8-bit RGB over black

	// Content digests every stream, channel, frame and bit. It is empty in a record of rules version 1, as are the next three fields.
	Content string `json:"content,omitempty"`
	// Parameters has the frozen properties of the file that Format and Encoding lack, as name=value words.
	Parameters string `json:"parameters,omitempty"`
	// Timestamps are the seconds at which the frames are shown. A still image has none.
	Timestamps []float64 `json:"timestamps,omitempty"`
	// Transparency is the mean of 255 minus alpha.
	Transparency float64 `json:"transparency,omitempty"`

	Contrast  []float64 `json:"contrast"`  // per frame: the spread of each channel about its own mean
	Sharpness []float64 `json:"sharpness"` // per frame: the mean step between neighbouring pixels
	Motion    []float64 `json:"motion"`    // per frame: the mean change from the frame before
	// Sketch is the clip averaged over time on a coarse grid, to tell whether two outputs are alike.
	Sketch []byte `json:"sketch"`
}

// ComputeSketchDistance is the mean difference between two clips' sketches.
func (c Clip) ComputeSketchDistance(other Clip) float64 {
	if len(c.Sketch) == 0 || len(c.Sketch) != len(other.Sketch) {
		return 0
	}
	sum := 0.0
	for i, level := range c.Sketch {
		sum += math.Abs(float64(level) - float64(other.Sketch[i]))
	}
	return sum / float64(len(c.Sketch))
}

// Audio describes a clip's first audio stream.
type Audio struct {
	Seconds  float64 `json:"seconds"`
	Loudness float64 `json:"loudness"` // root mean square, as a fraction of full scale
}

// Distance holds one value per frame. LPIPS is empty where it was not measured.
type Distance struct {
	SSIM  []float64 `json:"ssim"`
	PSNR  []float64 `json:"psnr"`
	LPIPS []float64 `json:"lpips"`

	// Flicker, Colour, Region, Texture and Alpha are in levels (docs/quality.md). A record of rules version 1 has none.
	Flicker []float64 `json:"flicker,omitempty"`
	Colour  []float64 `json:"colour,omitempty"`
	Region  []float64 `json:"region,omitempty"`
	Texture []float64 `json:"texture,omitempty"`
	Alpha   []float64 `json:"alpha,omitempty"`
	// WorstRegion and WorstTexture locate the maxima of Region and Texture.
	WorstRegion  Region `json:"worst_region,omitzero"`
	WorstTexture Region `json:"worst_texture,omitzero"`
	// Audio is nil if neither output has an audio stream.
	Audio *AudioDistance `json:"audio,omitempty"`
	// Baseline is the baseline's output decoded again. It is set only if the baseline's own record lacks Clip.Content.
	Baseline *Clip `json:"baseline,omitempty"`
}

// Region is a rectangle of pixels in one frame. Frame counts from 0.
type Region struct {
	Frame  int `json:"frame"`
	X      int `json:"x"`
	Y      int `json:"y"`
	Width  int `json:"width"`
	Height int `json:"height"`
}

// AudioDistance is in decibels, for the worst channel of any stream.
type AudioDistance struct {
	// Spectrogram compares the level of each frequency band at each moment.
	Spectrogram float64 `json:"spectrogram"`
	// Spectrum compares each band's levels in sorted order, so it ignores when a sound occurs.
	Spectrum float64 `json:"spectrum"`
}

// FindWorstFrame returns the frame with the lowest SSIM.
func (d Distance) FindWorstFrame() int { return slices.Index(d.SSIM, slices.Min(d.SSIM)) }

// PerfectPSNR stands for equal frames, whose PSNR is infinite.
const PerfectPSNR = 100.0
