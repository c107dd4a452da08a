package verifier

import (
	"fmt"
	"maps"
	"slices"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/verifier/stats"
)

const (
	// Kernel work can remove arithmetic, as folding padding tokens does.
	minFLOPsShare = 0.5
	// The target must lie this far beyond what the bound allows.
	certainMargin = 1.1
)

// Certify bounds a request's time from below, and says whether that rules the target out.
func (v Verifier) Certify(state campaign.State) (campaign.Certificate, error) {
	e := v.newEvaluation(state)
	var measurements []evidence.Measurement
	for _, run := range state.Runs {
		if run.IsTimed() {
			record, err := e.readRecord(run)
			if err != nil {
				return campaign.Certificate{}, err
			}
			measurements = append(measurements, record.Scored...)
		}
	}
	certificate := ComputeBound(state, findFastestStageTimes(measurements), state.SearchConfig.Quality != campaign.High)
	certificate.Inputs, certificate.RulesVersion = e.verdict.Inputs, v.GetRulesVersion()
	return certificate, nil
}

// ComputeBound is Certify for given times of the stages. The arithmetic counts only where it has to stay exact.
func ComputeBound(state campaign.State, stageSeconds map[string]float64, exact bool) campaign.Certificate {
	c := campaign.Certificate{Target: state.SearchConfig.Target, Terms: []campaign.BoundTerm{}, Assumptions: []string{}}
	flops := addStageTerms(&c, state, stageSeconds)
	missing := addArithmeticTerm(&c, state, flops, exact)
	if len(c.Terms) == 0 {
		c.Reason = "the bound has no term: the request puts no stage of this pipeline out of scope, and " + missing
		return c
	}
	for _, term := range c.Terms {
		c.BoundSeconds = stats.Round(c.BoundSeconds + term.Seconds)
	}
	for _, run := range state.Runs {
		if !run.IsTimed() {
			continue
		}
		if run.Key == campaign.BaseKey && run.IsFullLength() {
			c.BaselineSeconds = max(c.BaselineSeconds, stats.Round(stats.Mean(run.Result.Seconds)))
		}
		if fastest := slices.Min(run.Result.Seconds); fastest < c.BoundSeconds {
			c.Reason = fmt.Sprintf("%s served a request in %.4f s, under the bound of %.4f s, so one of its assumptions is false", run.ID, fastest, c.BoundSeconds)
		}
	}
	if c.Reason != "" {
		return c
	}
	c.MaxSpeedup = stats.Round(c.BaselineSeconds / c.BoundSeconds)
	c.ExcludesTarget = c.MaxSpeedup*certainMargin <= float64(c.Target)
	conclusion := "does not exclude"
	if c.ExcludesTarget {
		conclusion = "excludes"
	}
	c.Reason = fmt.Sprintf("no request can take under %.4f s, which allows at most %.2fx; with a margin of %.0f%% that %s the target of %.2fx",
		c.BoundSeconds, c.MaxSpeedup, 100*(certainMargin-1), conclusion, c.Target)
	return c
}

// addStageTerms returns the FLOPs of the stages that are in scope.
func addStageTerms(c *campaign.Certificate, state campaign.State, stageSeconds map[string]float64) (flops float64) {
	traced := maps.Clone(state.Profiles[campaign.BaseKey].Stages)
	for stage, seconds := range campaign.Sorted(stageSeconds) {
		if !slices.ContainsFunc(state.LaunchConfig.OutOfScopeStages, campaign.MatchStage(stage)) {
			continue
		}
		basis := "its fastest time in any complete run"
		// A GPU's stage times are not synchronised, so one may hold the wait for the stage before it.
		if busy := traced[campaign.GetStageKey(stage)].BusySeconds; busy < seconds && state.LaunchConfig.Runtime.Platform != campaign.CPU {
			seconds, basis = busy, "the time that its kernels take in the baseline's trace"
		}
		delete(traced, campaign.GetStageKey(stage))
		if stats.Round(seconds) > 0 {
			c.Terms = append(c.Terms, campaign.BoundTerm{Name: stage, Seconds: stats.Round(seconds), Basis: basis})
			c.Assumptions = append(c.Assumptions, stage+" stays as it is, as the request says, and overlaps no other stage.")
		}
	}
	for _, stage := range campaign.Sorted(traced) {
		flops += stage.FLOPs
	}
	return flops
}

// addArithmeticTerm returns why there is none.
func addArithmeticTerm(c *campaign.Certificate, state campaign.State, flops float64, exact bool) (missing string) {
	sheet, devices := state.LaunchConfig.Sheet, max(1, len(state.LaunchConfig.Runtime.Devices))
	if !exact {
		return "a campaign of quality high may skip any amount of arithmetic"
	}
	if sheet.PeakTFLOPS == 0 {
		return "the device's peak rate is unknown; a request gives it as device_sheet.peak_tflops"
	}
	seconds := stats.Round(minFLOPsShare * flops / (sheet.PeakTFLOPS * 1e12 * float64(devices)))
	if seconds == 0 {
		return "the baseline's trace holds no operator whose FLOPs can be counted"
	}
	c.Terms = append(c.Terms, campaign.BoundTerm{
		Name: "arithmetic", Seconds: seconds, Basis: fmt.Sprintf("half of %.4g counted FLOPs, on %d of %g TFLOPS", flops, devices, sheet.PeakTFLOPS),
	})
	c.Assumptions = append(c.Assumptions,
		"Lossless work removes at most half of the counted FLOPs.",
		"No device computes faster than its sheet's dense 16-bit rate.",
		"Every denoising step costs what the traced ones did on average.")
	return ""
}
