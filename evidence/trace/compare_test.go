package trace

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// digestSteps digests a request that runs one kernel for stepTime in each denoising step, and for 50 us in decoding.
func digestSteps(t *testing.T, stepCount int, stepTime float64) *Digest {
	t.Helper()
	events := []string{
		event("user_annotation", "STAGE denoising_stage", 1, 0, 100*float64(stepCount), ""),
		event("user_annotation", "STAGE decoding_stage", 1, 5000, 70, ""), event("kernel", "gemm", 7, 5010, 50, ""),
	}
	for step := range stepCount {
		events = append(events, event("kernel", "gemm", 7, 100*float64(step), stepTime, ""))
	}
	return digestOf(t, events...)
}

func TestComparisonScalesOnlyDenoising(t *testing.T) {
	before, after := digestSteps(t, 3, 40), digestSteps(t, 12, 10)
	assert.Equal(t, 120.0, after.Kernels[0].DenoisingTime)
	comparison := Compare(before, after, 3, 12)
	assert.Equal(t, []Difference{{"gemm", 170, 80}}, comparison.Kernels)
	assert.Equal(t, []Difference{{GEMM, 170, 80}}, comparison.Classes)
	assert.Equal(t, []Difference{{"decoding_stage", 70, 70}, {"denoising_stage", 300, 300}}, comparison.Stages)
	require.Len(t, comparison.Notices, 1)
	assert.Contains(t, comparison.Notices[0], "scaled from 12 steps to 3")

	for _, stepCount := range []int{0, 3} {
		unscaled := Compare(before, after, stepCount, stepCount)
		assert.Equal(t, []Difference{{"gemm", 170, 170}}, unscaled.Kernels)
		assert.Empty(t, unscaled.Notices)
	}
}

func TestComparisonOfDigestsWithoutDenoisingTimes(t *testing.T) {
	stored, current := digestSteps(t, 3, 40), digestSteps(t, 12, 10)
	stored.Kernels[0].DenoisingTime = 0
	assert.Equal(t, []Difference{{"gemm", 170, 80}}, Compare(stored, current, 3, 12).Kernels)

	comparison := Compare(current, stored, 12, 3)
	assert.Contains(t, comparison.Stages, Difference{"denoising_stage", 1200, 1200})
	assert.Equal(t, []Difference{{"gemm", 170, 170}}, comparison.Kernels)
	require.Len(t, comparison.Notices, 1)
	assert.Contains(t, comparison.Notices[0], "classes and kernels are not scaled")
}
