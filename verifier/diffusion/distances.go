package diffusion

import (
	"slices"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/verifier"
	"sgl-diffusion-engine/verifier/stats"
)

// SummarizeDistances reduces the distances of some outputs, which must be complete. Outputs up to plannedCount that are still to
// come count as perfect, which gives the best that a run can still reach.
func SummarizeDistances(outputs []evidence.Distance, plannedCount int) campaign.Distances {
	sum := campaign.Distances{WorstFrameSSIM: 1, WorstFramePSNR: evidence.PerfectPSNR}
	var lpips, worstLPIPS float64
	for _, output := range outputs {
		sum.MeanSSIM, sum.MeanPSNR = sum.MeanSSIM+stats.Mean(output.SSIM), sum.MeanPSNR+stats.Mean(output.PSNR)
		sum.WorstFrameSSIM = min(sum.WorstFrameSSIM, stats.Round(slices.Min(output.SSIM)))
		sum.WorstFramePSNR = min(sum.WorstFramePSNR, stats.Round(slices.Min(output.PSNR)))
		if len(output.LPIPS) > 0 {
			lpips, worstLPIPS = lpips+stats.Mean(output.LPIPS), max(worstLPIPS, stats.Mean(output.LPIPS))
			sum.MeanLPIPS, sum.WorstPromptLPIPS = new(stats.Round(lpips/float64(plannedCount))), new(stats.Round(worstLPIPS))
		}
	}
	sum.Measures = summarizeMeasures(outputs)
	remainingCount := float64(plannedCount - len(outputs))
	sum.MeanSSIM = stats.Round((sum.MeanSSIM + remainingCount) / float64(plannedCount))
	sum.MeanPSNR = stats.Round((sum.MeanPSNR + remainingCount*evidence.PerfectPSNR) / float64(plannedCount))
	ssim, psnr := GetSGLangLimits(len(outputs[0].SSIM))
	sum.MeetsSGLangLimits = sum.WorstFrameSSIM >= ssim && sum.WorstFramePSNR >= psnr
	return sum
}

// HasSameContent reports whether two outputs are identical in every stream, channel, frame and bit. If either clip was
// recorded under rules version 1, it compares what that version kept: the 8-bit RGB frames and the audio's length and loudness.
func HasSameContent(a, b evidence.Clip) bool {
	if a.Content != "" && b.Content != "" {
		return a.Content == b.Content && a.Pixels == b.Pixels
	}
	return a.Pixels == b.Pixels && (a.Audio == b.Audio || a.Audio != nil && b.Audio != nil && *a.Audio == *b.Audio)
}

// getBaselineClip returns the clip of expected, or its newer decoding if the run of output made one.
func getBaselineClip(output, expected evidence.NamedOutput) evidence.Clip {
	if output.Distance != nil && output.Distance.Baseline != nil {
		return *output.Distance.Baseline
	}
	return *expected.Clip
}

// summarizeOutputs summarizes generations against the reference's, or returns nil if an output or a metric is missing.
// The reference's further generations count as perfect.
func summarizeOutputs(criteria verifier.RunCriteria, measurements, reference []evidence.Measurement) *campaign.Distances {
	if len(measurements) == 0 || len(measurements) > len(reference) {
		return nil
	}
	outputs, expected := evidence.ListOutputs("", measurements), evidence.ListOutputs("", reference[:len(measurements)])
	if len(outputs) != len(expected) {
		return nil
	}
	var distances []evidence.Distance
	identical := true
	for i, output := range outputs {
		distance, baseline := output.Distance, getBaselineClip(output, expected[i])
		frames := baseline.Frames
		if distance == nil || output.Clip == nil || !isComplete(frames, distance.SSIM, distance.PSNR) || criteria.HasLPIPS && !isComplete(frames, distance.LPIPS) {
			return nil
		}
		if output.Clip.Content != "" && !hasAllMeasures(*distance, baseline) {
			return nil
		}
		distances, identical = append(distances, *distance), identical && HasSameContent(baseline, *output.Clip)
	}
	sum := SummarizeDistances(distances, len(evidence.ListOutputs("", reference)))
	sum.Identical = identical
	return &sum
}

func summarizeControl(criteria verifier.RunCriteria) *campaign.Distances {
	if criteria.Control == nil {
		return nil
	}
	var distances []evidence.Distance
	for _, output := range criteria.Control.ListScoredOutputs() {
		if output.Distance == nil {
			return nil
		}
		distances = append(distances, *output.Distance)
	}
	sum := SummarizeDistances(distances, len(distances))
	if len(distances[0].Region) == 0 {
		sum.Measures = estimateMeasures(sum.WorstFramePSNR)
	}
	return &sum
}
