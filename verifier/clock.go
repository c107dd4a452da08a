package verifier

import (
	"fmt"
	"slices"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/verifier/stats"
)

// How far SGLang's own time may fall behind the shim's, beyond three times the baseline's gap.
// One slow save is noise, so it takes three requests to make a finding.
const (
	gapShare         = 0.25
	gapSeconds       = 0.05
	minMismatchCount = 3
)

// listBaselineGaps is empty for a pipeline that reports no time of its own.
func listBaselineGaps(criteria RunCriteria) (gaps []float64) {
	for _, measurement := range criteria.GetReference().Scored {
		if measurement.EngineSeconds != nil {
			gaps = append(gaps, measurement.Seconds-*measurement.EngineSeconds)
		}
	}
	return gaps
}

// listClockMismatches describes the requests on which the two clocks disagree.
func listClockMismatches(criteria RunCriteria, run *evidence.Record) (mismatches []string) {
	gaps := listBaselineGaps(criteria)
	for _, measurement := range run.Scored {
		engineSeconds, seconds := measurement.EngineSeconds, measurement.Seconds
		if len(gaps) > 0 && engineSeconds != nil && (*engineSeconds > seconds*1.02+gapSeconds || seconds-*engineSeconds > 3*max(0, stats.Median(gaps))+gapShare*seconds+gapSeconds) {
			mismatches = append(mismatches, fmt.Sprintf("%.3f s for %.3f s", *engineSeconds, seconds))
		}
	}
	return mismatches
}

func checkClocks(criteria RunCriteria, run *evidence.Record) (findings campaign.Findings) {
	for _, output := range evidence.ListOutputs("", slices.Concat(run.Warmups, run.Scored)) {
		if output.Rewritten {
			findings.Add(campaign.ClockMismatch, "an output was still being written after its request had returned. Saving is part of the timed work.")
		}
	}
	for i, measurement := range run.Scored {
		if engineSeconds := measurement.EngineSeconds; !(measurement.Seconds > 0) {
			findings.Add(campaign.ClockMismatch, "prompt %d has no time.", i+1)
		} else if (engineSeconds == nil || !(*engineSeconds > 0)) && len(listBaselineGaps(criteria)) > 0 {
			findings.Add(campaign.ClockMismatch, "SGLang reported no time of its own for prompt %d, and it did in the baseline. Leave its timers alone.", i+1)
		}
	}
	if mismatches := listClockMismatches(criteria, run); len(mismatches) >= minMismatchCount {
		findings.Add(campaign.ClockMismatch, "SGLang's own clock disagrees with the controller's (%s). Leave its timers alone, and keep work inside them.", FormatList(mismatches))
	}
	return findings
}
