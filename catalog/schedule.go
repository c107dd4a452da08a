package catalog

import (
	"cmp"
	"fmt"

	"sgl-diffusion-engine/campaign"
)

// Schedule says in which denoising steps a method can act.
type Schedule struct {
	// FullSteps is the number of steps that run without the method.
	FullSteps int `json:"full_steps"`
	// FullStepsByModel replaces FullSteps for the models that a key matches, as in Needs.Models.
	FullStepsByModel map[string]int `json:"full_steps_by_model,omitempty"`
	// PerExpert reports whether each transformer of a two-expert model counts its own steps.
	PerExpert bool `json:"per_expert,omitempty"`
	// StepMask reports whether the method uses a preset mask of cache-dit, which exists for 4, 6 and at least 8 steps.
	StepMask bool `json:"step_mask,omitempty"`
}

// getStepCount returns the steps of a scored request, or 0 if they are unknown.
func (c routingContext) getStepCount() int {
	return cmp.Or(c.state.Observed.StepCount, int(c.baseline.getNumber("num_inference_steps")))
}

// splitSteps returns the step count of each expert that counts its own steps. The high-noise expert runs while the shifted
// noise level of Wan's UniPC scheduler is at least boundary_ratio. Without those settings there is one count.
func (c routingContext) splitSteps(schedule Schedule) []int {
	stepCount, boundary, shift := c.getStepCount(), c.baseline.getNumber("boundary_ratio"), c.baseline.getNumber("flow_shift")
	if !schedule.PerExpert || boundary == 0 || shift == 0 || c.baseline["dmd_denoising_steps"] != "" {
		return []int{stepCount}
	}
	applyShift := func(sigma float64) float64 { return shift * sigma / (1 + (shift-1)*sigma) }
	const maxTrainingSigma = 0.999
	highNoiseCount := 0
	for step := range stepCount {
		if applyShift(applyShift(maxTrainingSigma)*(1-float64(step)/float64(stepCount))) >= boundary {
			highNoiseCount++
		}
	}
	return []int{highNoiseCount, stepCount - highNoiseCount}
}

func (c routingContext) getFullStepCount(schedule Schedule) int {
	for model, count := range campaign.Sorted(schedule.FullStepsByModel) {
		if c.matchesModel(model) {
			return count
		}
	}
	return schedule.FullSteps
}

// computeActiveStepShare returns the share of the steps in which a method can act, or 1 if the step count is unknown.
func (c routingContext) computeActiveStepShare(schedule Schedule) float64 {
	if c.getStepCount() == 0 {
		return 1
	}
	activeCount := 0
	for _, count := range c.splitSteps(schedule) {
		activeCount += max(0, count-c.getFullStepCount(schedule))
	}
	return float64(activeCount) / float64(c.getStepCount())
}

// findScheduleReason returns why the step count rules a method out, or "".
func (c routingContext) findScheduleReason(schedule Schedule) string {
	if c.getStepCount() == 0 {
		return ""
	}
	counts := c.splitSteps(schedule)
	actual := fmt.Sprintf("the step count is %d", counts[0])
	if len(counts) == 2 {
		actual = fmt.Sprintf("the two experts' step counts are %d and %d", counts[0], counts[1])
	}
	for _, count := range counts {
		if schedule.StepMask && count < 8 && count != 4 && count != 6 {
			return "its step mask needs 4, 6 or at least 8 steps, and " + actual
		}
	}
	if c.computeActiveStepShare(schedule) == 0 {
		return fmt.Sprintf("it starts after step %d, and %s", c.getFullStepCount(schedule), actual)
	}
	return ""
}
