package diffusion

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/verifier"
	"sgl-diffusion-engine/verifier/stats"
)

const (
	// distinctPSNR is the PSNR under which two outputs differ by more than a few rounded pixels.
	distinctPSNR = 55
	// leakMarginDB is how much closer a second repeat must be than the first to show state in a build that is not deterministic.
	leakMarginDB = 6
)

// GradeChecks implements verifier.Policy. A check counts only if the baseline served it and does not itself fail it.
func (Policy) GradeChecks(criteria verifier.RunCriteria, run, earlier *evidence.Record) (report verifier.CheckReport, findings campaign.Findings) {
	report.Class = campaign.Exact
	expectedChecks := criteria.Reference.Checks
	if len(run.Checks) != len(expectedChecks) {
		return report, campaign.NewFindings(campaign.RunFailed, "the run holds %d of %d checks.", len(run.Checks), len(expectedChecks))
	}
	for i, check := range run.Checks {
		expected := expectedChecks[i]
		if !isServed(expected) || check.Kind == evidence.ChangedEnding && expected.PSNRToPrevious >= distinctPSNR {
			continue
		}
		report.Applied = campaign.ListDistinct(append(report.Applied, string(check.Kind)))
		isIgnored := check.PSNRToPrevious >= evidence.PerfectPSNR && expected.PSNRToPrevious < distinctPSNR
		switch {
		case check.Error != "":
			findings.Add(campaign.Holdout, "%s failed, and the baseline serves it: %s. Keep the original path for such requests.", describeCheck(check), check.Error)
		case !isServed(check) || describeGeometry(check) != describeGeometry(expected):
			findings.Add(campaign.BadMedia, "%s gave %s, and the baseline gave %s.", describeCheck(check), describeGeometry(check), describeGeometry(expected))
		case check.Kind == evidence.ChangedEnding && isIgnored:
			findings.Add(campaign.Holdout, "two long prompts that differ in their last words gave the same output, and the baseline's differ. "+
				"The change cuts the prompt short; keep the text encoder's length.")
		case check.Kind == evidence.OtherSeed && isIgnored:
			findings.Add(campaign.Holdout, "one prompt with two seeds gave the same output, and the baseline's differ. Put every sampling value into a cache's key.")
		case check.Kind == evidence.RepeatedRequest:
		case len(listApproximations(criteria, run)) > 0 && check.Steps < run.Scored[0].Steps:
			// An approximation that suits the frozen step count may be coarse at a few steps.
		default:
			class, outputFindings := gradeCheckOutputs(criteria, run.Run, check, expected)
			report.Class = campaign.GetLooserClass(report.Class, class)
			findings.Join(outputFindings)
		}
	}
	if psnr, leaks := findStateLeak(run, isDeterministic(run, earlier)); leaks && !hasDistinctRepeat(expectedChecks, run.Checks) {
		findings.Add(campaign.Holdout, "one request gave two outputs %.1f dB apart, depending on the request before it. Reset all state between requests.", psnr)
	}
	return report, findings
}

func isServed(check evidence.Check) bool {
	return check.Error == "" && !slices.ContainsFunc(check.GetOutputs(), func(output *evidence.Output) bool { return output.Clip == nil })
}

func describeCheck(check evidence.Check) string {
	request := check.Request
	switch {
	case check.Kind == evidence.LongPrompt || check.Kind == evidence.ChangedEnding:
		return fmt.Sprintf("a request with a prompt of %d words", len(strings.Fields(request.Text("prompt"))))
	case check.Kind != evidence.OtherShape:
		return fmt.Sprintf("the check %q", check.Kind)
	case !request.Has("width"):
		return "a request with an input image of another shape"
	}
	return fmt.Sprintf("a request of another shape (%sx%sx%s)", request.Text("width"), request.Text("height"), cmp.Or(request.Text("num_frames"), "1"))
}

func describeGeometry(check evidence.Check) string {
	var sizes []string
	for _, output := range check.GetOutputs() {
		if output.Clip == nil {
			return "no readable output (" + output.Unreadable + ")"
		}
		sizes = append(sizes, fmt.Sprintf("%dx%dx%d", output.Clip.Width, output.Clip.Height, output.Clip.Frames))
	}
	return strings.Join(sizes, " and ")
}

// keepWorstOutput returns control with only the request that moved most.
func keepWorstOutput(control *evidence.Record) *evidence.Record {
	if control == nil || summarizeControl(verifier.RunCriteria{Control: control}) == nil {
		return nil
	}
	worst := slices.MinFunc(control.Scored, func(a, b evidence.Measurement) int {
		return cmp.Compare(stats.Mean(a.Distance.SSIM), stats.Mean(b.Distance.SSIM))
	})
	return &evidence.Record{Scored: []evidence.Measurement{worst}}
}

// gradeCheckOutputs applies the limits for a single output, since a limit on the mean over prompts does not bound one of them.
func gradeCheckOutputs(criteria verifier.RunCriteria, run string, check, expected evidence.Check) (campaign.Class, campaign.Findings) {
	limits := &criteria.SearchConfig.Limits
	limits.MeanLPIPS, limits.MeanSSIM = max(limits.MeanLPIPS, limits.WorstPromptLPIPS), min(limits.MeanSSIM, limits.WorstFrameSSIM)
	limits.MeanPSNR -= singleOutputMarginDB
	criteria.Reference, criteria.Control = &evidence.Record{Scored: []evidence.Measurement{expected.Measurement}}, keepWorstOutput(criteria.Control)
	single := &evidence.Record{Run: run, PlannedCount: 1, Scored: []evidence.Measurement{check.Measurement}}
	class, causes := campaign.High, checkOutputs(criteria, single)
	causes.Join(checkStepCounts(criteria, single))
	if len(causes) == 0 {
		var quality verifier.QualityReport
		quality, causes = Policy{}.GradeQuality(criteria, single)
		class = quality.Class
	}
	var findings campaign.Findings
	for _, cause := range causes {
		findings.Add(cause.Code, "on %s: %s", describeCheck(check), strings.ReplaceAll(cause.Message, "prompt 1", filepath.Base(check.File)))
	}
	return class, findings
}

// singleOutputMarginDB lowers the limit on the mean PSNR for a single output.
const singleOutputMarginDB = 3

// isDeterministic reports whether two processes of a build gave the same output for their first request.
func isDeterministic(run, earlier *evidence.Record) bool {
	if earlier == nil || len(run.Warmups) == 0 || len(earlier.Warmups) == 0 {
		return false
	}
	first, second := run.Warmups[0].Clip, earlier.Warmups[0].Clip
	return first != nil && second != nil && HasSameContent(*first, *second)
}

// listRepeatPSNRs returns the distance of each repeat from the request before it. Only the first of those followed another request.
func listRepeatPSNRs(checks []evidence.Check) (values []float64) {
	for _, check := range checks {
		if check.Kind == evidence.RepeatedRequest && check.PSNRToPrevious > 0 {
			values = append(values, check.PSNRToPrevious)
		}
	}
	return values
}

func findStateLeak(run *evidence.Record, isDeterministic bool) (psnr float64, leaks bool) {
	repeats := listRepeatPSNRs(run.Checks)
	if len(repeats) < 2 {
		return 0, false
	}
	if isDeterministic {
		return slices.Min(repeats), slices.Min(repeats) < distinctPSNR
	}
	return repeats[0], repeats[0] < distinctPSNR && repeats[1] > repeats[0]+leakMarginDB
}

// hasDistinctRepeat reports whether the baseline's own repeat differs about as much as the candidate's.
func hasDistinctRepeat(baseline, candidate []evidence.Check) bool {
	repeats := listRepeatPSNRs(baseline)
	return len(repeats) == 0 || slices.Min(repeats) < slices.Min(listRepeatPSNRs(candidate))+leakMarginDB
}
