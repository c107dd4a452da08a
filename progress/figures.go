package progress

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"sgl-diffusion-engine/campaign"
)

// GetDisplayedVerdict returns the verdict of id as every view shows it, or nil. The top layer has the stack's figures,
// which the final verification may have lowered.
func GetDisplayedVerdict(state campaign.State, id campaign.CandidateID) *campaign.Verdict {
	verdict := state.GetVerdict(id)
	if verdict == nil || verdict.Speedup == 0 {
		return verdict
	}
	if id == state.Top {
		result := state.GetStackResult()
		verdict.Speedup, verdict.SpeedupLow, verdict.SpeedupHigh = result.Speedup, result.SpeedupLow, result.SpeedupHigh
		verdict.StageSeconds = campaign.ScaleStages(verdict.StageSeconds, verdict.Seconds, result.Seconds)
		verdict.BaselineSeconds, verdict.Seconds, verdict.Scenarios = result.BaselineSeconds, result.Seconds, result.Scenarios
	}
	// Verdicts of earlier releases have no baseline latency, and estimated the two ratios separately.
	verdict.BaselineSeconds = cmp.Or(verdict.BaselineSeconds, verdict.Seconds*verdict.Speedup)
	if state.GetCandidate(id).Parent == campaign.Base {
		verdict.Gain, verdict.GainLow = verdict.Speedup, verdict.SpeedupLow
	}
	return verdict
}

// getSpeedupDecimals returns 3 within 10% of 1, where 2 decimals would hide most of a change, and otherwise 2.
func getSpeedupDecimals(speedup float64) int {
	if speedup != 1 && math.Abs(speedup-1) < 0.1 {
		return 3
	}
	return 2
}

// FormatSpeedup returns a ratio as in "2.61x".
func FormatSpeedup(speedup float64) string {
	return fmt.Sprintf("%.*fx", getSpeedupDecimals(speedup), speedup)
}

// FormatInterval returns a ratio with its confidence interval, as in "2.61x (2.50 to 2.72)".
func FormatInterval(speedup, low, high float64) string {
	decimals := getSpeedupDecimals(speedup)
	return fmt.Sprintf("%s (%.*f to %.*f)", FormatSpeedup(speedup), decimals, low, decimals, high)
}

// getSecondsDecimals returns the decimals for 4 significant digits, so that the ratio of two printed latencies is
// within 0.1% of the speed-up.
func getSecondsDecimals(seconds float64) int {
	if seconds <= 0 {
		return 0
	}
	return min(6, max(0, 3-int(math.Floor(math.Log10(seconds)))))
}

// FormatSeconds returns a duration as in "2.120 s".
func FormatSeconds(seconds float64) string {
	return fmt.Sprintf("%.*f s", getSecondsDecimals(seconds), seconds)
}

// FormatLatencies returns the latencies before and after a change, as in "2.120 s → 1.000 s".
func FormatLatencies(baselineSeconds, seconds float64) string {
	return FormatSeconds(baselineSeconds) + " → " + FormatSeconds(seconds)
}

// Cost is one cost of the baseline and of a candidate, with its unit.
type Cost struct {
	Name, Baseline, Candidate string
	// Change is relative to the baseline. It is empty unless both sides were measured.
	Change string
}

// ListCosts returns the costs that were measured on at least one side.
func ListCosts(costs campaign.Costs) (list []Cost) {
	appendCost := func(name string, pair campaign.CostPair, format func(float64) string) {
		cost := Cost{Name: name, Baseline: "not measured", Candidate: "not measured"}
		if pair.Baseline > 0 {
			cost.Baseline = format(pair.Baseline)
		}
		if pair.Candidate > 0 {
			cost.Candidate, cost.Change = format(pair.Candidate), FormatChange(pair.Baseline, pair.Candidate)
		}
		if pair != (campaign.CostPair{}) {
			list = append(list, cost)
		}
	}
	appendCost("Peak memory", costs.PeakMemoryBytes, formatBytes)
	appendCost("Load and compile time", costs.LoadSeconds, func(seconds float64) string {
		return fmt.Sprintf("%.*f s", max(0, getSecondsDecimals(seconds)-1), seconds)
	})
	return list
}

func formatBytes(byteCount float64) string {
	if byteCount < 1<<30 {
		return fmt.Sprintf("%.1f MiB", byteCount/(1<<20))
	}
	return fmt.Sprintf("%.2f GiB", byteCount/(1<<30))
}

// FormatChange returns the change from before to after in percent, or "" if before is 0.
func FormatChange(before, after float64) string {
	if before == 0 {
		return ""
	}
	return fmt.Sprintf("%+.1f%%", 100*(after/before-1))
}

// Stage is the seconds per request of one pipeline stage, in the baseline and in the stack.
type Stage struct {
	Name          string
	Before, After float64
}

// ListStages returns the stages that take at least 0.1% of a request on either side, the baseline's longest first.
func ListStages(state campaign.State) (stages []Stage) {
	if state.Baseline == nil {
		return nil
	}
	before := state.GetBaselineStages()
	seconds, after := state.GetStackStages()
	if len(after) == 0 {
		return nil
	}
	threshold := max(seconds, state.GetStackResult().BaselineSeconds) / 1000
	for name := range campaign.Sorted(campaign.Overlay(before, after)) {
		if max(before[name], after[name]) >= threshold {
			stages = append(stages, Stage{name, before[name], after[name]})
		}
	}
	slices.SortStableFunc(stages, func(a, b Stage) int { return cmp.Compare(b.Before, a.Before) })
	return stages
}
