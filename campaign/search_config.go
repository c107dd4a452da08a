package campaign

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Class bounds the distance of outputs from the baseline's. The names are SGLang's.
type Class string

// The classes, strictest first.
const (
	Exact    Class = "exact"
	Lossless Class = "lossless"
	High     Class = "high"
)

var classes = []Class{Exact, Lossless, High}

// Admits reports whether other is at least as strict as c.
func (c Class) Admits(other Class) bool {
	return slices.Contains(classes[:slices.Index(classes, c)+1], other)
}

// GetLooserClass returns the looser of two classes.
func GetLooserClass(a, b Class) Class {
	if a.Admits(b) {
		return a
	}
	return b
}

// Target is the speed-up that a campaign aims for.
type Target float64

// ParseTarget reads 2, 2x or 2.0×.
func ParseTarget(text string) (Target, error) {
	number := strings.TrimSpace(strings.TrimRight(strings.TrimSpace(text), "xX×"))
	value, err := strconv.ParseFloat(number, 64)
	if err != nil || !(value > 1) || math.IsInf(value, 0) {
		return 0, BadInput("the target %q must be a speed-up above 1, such as 2x or 1.5", text)
	}
	return Target(value), nil
}

// UnmarshalJSON accepts a number or a string.
func (t *Target) UnmarshalJSON(data []byte) (err error) {
	*t, err = ParseTarget(scalarText(data))
	return err
}

func scalarText(data []byte) string {
	var text string
	if json.Unmarshal(data, &text) != nil {
		return string(data)
	}
	return text
}

// Limits are the thresholds of the quality class high, and a cap on memory.
type Limits struct {
	MeanLPIPS        float64 `json:"mean_lpips"`
	WorstPromptLPIPS float64 `json:"worst_prompt_lpips"`
	MeanSSIM         float64 `json:"mean_ssim"`
	WorstFrameSSIM   float64 `json:"worst_frame_ssim"`
	MeanPSNR         float64 `json:"mean_psnr"`
	// PeakMemoryBytes is 0 for no cap.
	PeakMemoryBytes float64 `json:"peak_memory_bytes,omitempty"`
}

// Budget bounds the search. Zero GPU hours means no bound.
type Budget struct {
	MaxConsecutiveFailures int     `json:"patience"`
	GPUHours               float64 `json:"gpu_hours"`
}

// SearchConfig is the part of a campaign's configuration that an amendment can change.
type SearchConfig struct {
	Target  Target `json:"target_speedup"`
	Quality Class  `json:"quality"`
	Limits  Limits `json:"limits"`
	Budget  Budget `json:"budget"`
	// SlurmTime replaces the request's.
	SlurmTime Scalar `json:"slurm_time,omitempty"`
}

// NewDefaultSearchConfig returns the defaults. The caller must set Target.
func NewDefaultSearchConfig() SearchConfig {
	return SearchConfig{
		Quality: High,
		Limits:  Limits{MeanLPIPS: 0.25, WorstPromptLPIPS: 0.35, MeanSSIM: 0.65, WorstFrameSSIM: 0.5, MeanPSNR: 18},
		Budget:  Budget{MaxConsecutiveFailures: 6},
	}
}

// Validate returns a BadInput error for the first value that is missing or out of range.
func (c SearchConfig) Validate() error {
	switch {
	case c.Target == 0:
		return BadInput("no target: give --target or target_speedup, such as 2x")
	case !slices.Contains(classes, c.Quality):
		return BadInput("quality is %q, and must be exact, lossless or high", c.Quality)
	case c.Budget.MaxConsecutiveFailures < 1:
		return BadInput("budget.patience (--patience), the limit on consecutive failed candidates, is %d, and must be 1 or more", c.Budget.MaxConsecutiveFailures)
	case !isInRange(c.Budget.GPUHours, 1e9):
		return BadInput("budget.gpu_hours (--gpu-hours) is %g, and must be between 0 (no limit) and 1e9", c.Budget.GPUHours)
	}
	return c.Limits.validate()
}

// isInRange reports whether value is between 0 and maximum. It is false for NaN.
func isInRange(value, maximum float64) bool { return value >= 0 && value <= maximum }

func (l Limits) validate() error {
	for _, limit := range []struct {
		key            string
		value, maximum float64
	}{
		{"mean_lpips", l.MeanLPIPS, 1}, {"worst_prompt_lpips", l.WorstPromptLPIPS, 1},
		{"mean_ssim", l.MeanSSIM, 1}, {"worst_frame_ssim", l.WorstFrameSSIM, 1}, {"mean_psnr", l.MeanPSNR, 100},
		{"peak_memory_bytes", l.PeakMemoryBytes, 1e15},
	} {
		if !isInRange(limit.value, limit.maximum) {
			return BadInput("limits.%s is %g, and must be between 0 and %g", limit.key, limit.value, limit.maximum)
		}
	}
	if l.PeakMemoryBytes > 0 && l.PeakMemoryBytes < 1e6 {
		return BadInput("limits.peak_memory_bytes is %g, which is under a megabyte; give it in bytes, such as 40e9", l.PeakMemoryBytes)
	}
	return nil
}

// Set changes one limit, given as name=value.
func (l *Limits) Set(assignment string) error {
	name, text, _ := strings.Cut(assignment, "=")
	if !json.Valid([]byte(text)) {
		return BadInput("the limit %q must have the form name=number, such as mean_lpips=0.2", assignment)
	}
	return decodeStrict(JSON(Params{name: json.RawMessage(text)}), l)
}
