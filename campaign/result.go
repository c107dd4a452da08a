package campaign

import "cmp"

// ScenarioResult is the speed-up on the requests of one shape. BaselineSeconds is Seconds times Speedup.
type ScenarioResult struct {
	Name            string  `json:"name"`
	Speedup         float64 `json:"speedup"`
	SpeedupLow      float64 `json:"speedup_low"`
	SpeedupHigh     float64 `json:"speedup_high"`
	BaselineSeconds float64 `json:"baseline_seconds"`
	Seconds         float64 `json:"seconds"`
}

// Costs are what a build needs apart from the time of its requests. A cost that was not measured is zero.
type Costs struct {
	// PeakMemoryBytes is that of the fullest device, or of the workload's processes where no device is monitored.
	PeakMemoryBytes CostPair `json:"peak_memory_bytes,omitzero"`
	// LoadSeconds is the time to load the model and to compile.
	LoadSeconds CostPair `json:"load_seconds,omitzero"`
}

// CostPair is one cost of the baseline and of a candidate.
type CostPair struct {
	Baseline  float64 `json:"baseline"`
	Candidate float64 `json:"candidate"`
}

// StackResult is the stack's one speed-up, with the figures that go with it. Every view shows these and no others.
type StackResult struct {
	Speedup     float64 `json:"speedup"`
	SpeedupLow  float64 `json:"speedup_low"`
	SpeedupHigh float64 `json:"speedup_high"`
	// QualityClass is the looser of the classes on the benchmark and on the holdout prompts.
	QualityClass Class `json:"quality_class"`
	// BaselineSeconds is Seconds times Speedup. Both are 0 until the baseline is measured.
	BaselineSeconds float64          `json:"baseline_seconds,omitempty"`
	Seconds         float64          `json:"seconds,omitempty"`
	Scenarios       []ScenarioResult `json:"scenarios,omitempty"`
	// IsFromHoldout is set if the holdout prompts showed a clearly lower speed-up, which then replaces the verdict's.
	IsFromHoldout bool `json:"from_holdout,omitempty"`
	Costs
}

// GetStackResult returns the figures of the top layer's verdict, unless the final verification contradicts them.
func (s State) GetStackResult() StackResult {
	verdict := s.GetVerdict(s.Top)
	if verdict == nil {
		seconds := cmp.Or(s.Baseline, &Baseline{}).Seconds
		return StackResult{Speedup: 1, SpeedupLow: 1, SpeedupHigh: 1, QualityClass: Exact, BaselineSeconds: seconds, Seconds: seconds}
	}
	result := StackResult{QualityClass: verdict.QualityClass, Costs: verdict.Costs}
	if s.HasPassedFinalVerification() {
		holdout := s.GetFinalVerdict()
		result.QualityClass = GetLooserClass(verdict.QualityClass, holdout.QualityClass)
		if holdout.SpeedupHigh < verdict.SpeedupLow {
			verdict, result.IsFromHoldout = holdout, true
		}
	}
	result.Speedup, result.SpeedupLow, result.SpeedupHigh, result.Scenarios = verdict.Speedup, verdict.SpeedupLow, verdict.SpeedupHigh, verdict.Scenarios
	// A final verdict of format 1 has no latency.
	result.Seconds = cmp.Or(verdict.Seconds, s.GetVerdict(s.Top).Seconds)
	result.BaselineSeconds = cmp.Or(verdict.BaselineSeconds, result.Seconds*result.Speedup)
	return result
}

// GetStackStages returns the stack's seconds per request, in all and by stage. The baseline must be measured.
func (s State) GetStackStages() (seconds float64, stages map[string]float64) {
	verdict, seconds := s.GetVerdict(s.Top), s.GetStackResult().Seconds
	if verdict == nil {
		return seconds, s.GetBaselineStages()
	}
	return seconds, ScaleStages(s.GetStackProfile().CorrectStageTimes(verdict.StageSeconds), verdict.Seconds, seconds)
}

// GetBaselineStages returns the baseline's seconds per request by stage, scaled to the stack result's BaselineSeconds.
func (s State) GetBaselineStages() map[string]float64 {
	return ScaleStages(s.Profiles[BaseKey].CorrectStageTimes(s.Baseline.StageSeconds), s.Baseline.Seconds, s.GetStackResult().BaselineSeconds)
}

// ScaleStages returns the stages of a request that takes oldSeconds as those of one that takes newSeconds.
func ScaleStages(stages map[string]float64, oldSeconds, newSeconds float64) map[string]float64 {
	scaled := Overlay(stages)
	for name := range scaled {
		if oldSeconds > 0 {
			scaled[name] *= newSeconds / oldSeconds
		}
	}
	return scaled
}
