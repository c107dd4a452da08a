package trace

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// Difference is the time of one thing in two digests, in microseconds.
type Difference struct {
	Name   string  `json:"name"`
	Before float64 `json:"before_us"`
	After  float64 `json:"after_us"`
}

// Comparison lists what changed most first.
type Comparison struct {
	Stages  []Difference `json:"stages"`
	Classes []Difference `json:"classes"`
	Kernels []Difference `json:"kernels"`
	// Notices say how the later times were scaled, and what was skipped in the earlier traces.
	Notices []string `json:"notices,omitempty"`
}

// Compare sets two digests side by side, with the denoising times of after scaled from afterSteps to beforeSteps.
// A step count of 0 is unknown, and nothing is then scaled.
func Compare(before, after *Digest, beforeSteps, afterSteps int) Comparison {
	var notices []string
	for _, notice := range before.Notices {
		notices = append(notices, "in the earlier profile, "+notice)
	}
	scales := [2]float64{1, 1}
	if beforeSteps > 0 && afterSteps > 0 && beforeSteps != afterSteps {
		scales[1] = float64(beforeSteps) / float64(afterSteps)
		notices = append(notices, describeScaling(after, beforeSteps, afterSteps))
	}
	stages, classes, kernels := map[string][2]float64{}, map[string][2]float64{}, map[string][2]float64{}
	for side, digest := range []*Digest{before, after} {
		add := func(table map[string][2]float64, name string, time float64) {
			times := table[name]
			times[side] += time
			table[name] = times
		}
		for _, stage := range digest.Stages {
			time := stage.Time
			if isDenoisingStage(stage.Name) {
				time *= scales[side]
			}
			add(stages, stage.Name, time)
		}
		for _, kernel := range digest.Kernels {
			time := kernel.Time + kernel.DenoisingTime*(scales[side]-1)
			add(classes, kernel.Class, time)
			add(kernels, kernel.Name, time)
		}
	}
	return Comparison{listDifferences(stages), listDifferences(classes), listDifferences(kernels), notices}
}

func describeScaling(after *Digest, beforeSteps, afterSteps int) string {
	switch {
	case slices.ContainsFunc(after.Kernels, func(kernel Kernel) bool { return kernel.DenoisingTime > 0 }):
		return fmt.Sprintf("the later profile's denoising times are scaled from %d steps to %d", afterSteps, beforeSteps)
	case slices.ContainsFunc(after.Stages, func(stage Stage) bool { return isDenoisingStage(stage.Name) }):
		return fmt.Sprintf("the later profile's denoising stage is scaled from %d steps to %d; "+
			"its classes and kernels are not scaled, because its digest has no denoising time per kernel", afterSteps, beforeSteps)
	}
	return fmt.Sprintf("the later profile has %d steps and the earlier has %d; nothing is scaled, because its trace marks no denoising stage", afterSteps, beforeSteps)
}

func listDifferences(table map[string][2]float64) []Difference {
	rows := []Difference{}
	for name, times := range table {
		rows = append(rows, Difference{name, times[0], times[1]})
	}
	slices.SortFunc(rows, func(a, b Difference) int {
		return cmp.Or(cmp.Compare(math.Abs(b.After-b.Before), math.Abs(a.After-a.Before)), cmp.Compare(a.Name, b.Name))
	})
	return rows[:min(maxRowCount, len(rows))]
}
