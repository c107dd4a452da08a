package diffusion

import (
	"fmt"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/verifier"
)

// DescribeBaseline implements verifier.Policy.
func (Policy) DescribeBaseline(state campaign.State, criteria verifier.RunCriteria, baselined *campaign.Baselined) error {
	first, control := criteria.Reference, criteria.Control
	controlDistances := summarizeOutputs(criteria, control.Scored, first.Scored)
	if controlDistances == nil {
		return fmt.Errorf("the outputs of %s and %s cannot be compared", first.Run, control.Run)
	}
	baselined.Control, baselined.Observed = *controlDistances, observeBaseline(first)
	baselined.Notices = append(baselined.Notices, describeSizeChanges(state.LaunchConfig.Workload.Requests[0], baselined.Observed.OutputSizes)...)
	// Two releases may have made these two runs, with different warm-up requests.
	hasSameWarmups := slices.EqualFunc(control.Warmups, first.Warmups, func(a, b evidence.Measurement) bool {
		return a.Request.Text("prompt") == b.Request.Text("prompt") && a.Steps == b.Steps
	})
	if repeat := summarizeOutputs(criteria, control.Warmups, first.Warmups); hasSameWarmups && repeat != nil && !repeat.Identical {
		difference := fmt.Sprintf("by SSIM %.4f and %.1f dB", repeat.MeanSSIM, repeat.MeanPSNR)
		if repeat.WorstFramePSNR == evidence.PerfectPSNR {
			difference = "outside its 8-bit RGB frames, such as in audio or alpha"
		}
		baselined.AddNotice("The baseline is not deterministic: the same request in two processes differs %s. No candidate can be exact.", difference)
	}
	if controlDistances.Identical {
		baselined.AddNotice("The control's perturbation changed no pixel, so the fixed limits alone decide what is lossless.")
	}
	if baselined.Observed.StepCount == 0 {
		baselined.AddNotice("This pipeline reports no denoising steps, so only pixels can show that a candidate ran fewer.")
	}
	return nil
}

func observeBaseline(run *evidence.Record) campaign.Observed {
	observed := campaign.Observed{StepCount: run.Scored[0].Steps, Settings: run.Settings, Modules: run.Modules}
	for _, measurement := range run.Scored {
		clip := measurement.Clip
		observed.OutputSizes = append(observed.OutputSizes, campaign.OutputSize{Width: clip.Width, Height: clip.Height, FrameCount: clip.Frames})
	}
	return observed
}

// describeSizeChanges reports where the outputs differ from what request asked for.
func describeSizeChanges(request campaign.Params, sizes []campaign.OutputSize) (notices []string) {
	if frameCount := int(request.Number("num_frames")); frameCount != 0 && frameCount != sizes[0].FrameCount {
		notices = append(notices, fmt.Sprintf("The baseline's outputs hold %d frames, not the %d asked for.", sizes[0].FrameCount, frameCount))
	}
	var actual []string
	for _, size := range sizes {
		actual = append(actual, fmt.Sprintf("%dx%d", size.Width, size.Height))
	}
	actual = campaign.ListDistinct(actual)
	requested := fmt.Sprintf("%gx%g", request.Number("width"), request.Number("height"))
	switch {
	case request.Number("width") == 0 || request.Number("height") == 0:
		notices = append(notices, fmt.Sprintf("The model chose the output size %s.", strings.Join(actual, " and ")))
	case !slices.Equal(actual, []string{requested}):
		notices = append(notices, fmt.Sprintf("The baseline's outputs are %s, not the %s asked for.", strings.Join(actual, " and "), requested))
	}
	return notices
}
