package diffusion

import (
	"math"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/verifier"
	"sgl-diffusion-engine/verifier/stats"
)

// The least that an output may keep of the baseline's. Each is judged only where the baseline has enough of it:
// a real first frame can be nearly flat, and a real scene can be still.
const (
	minContrast, visibleContrast         = 0.25, 4.0
	minMotion, visibleMotion             = 0.5, 0.25
	minStep, visibleStep                 = 0.1, 1.0 // motion between one pair of frames
	minSharpness, visibleSharpness       = 0.6, 0.25
	minDistance, visibleDistance         = 0.1, 2.0
	minLoudness, audibleLoudness         = 0.25, 0.001
	minTransparency, visibleTransparency = 0.1, 2.0
)

// maxTimestampError is in seconds. Some containers round timestamps to a millisecond.
const maxTimestampError = 0.002

func checkOutputs(criteria verifier.RunCriteria, run *evidence.Record) (findings campaign.Findings) {
	outputs, expected := run.ListScoredOutputs(), criteria.GetReference().ListScoredOutputs()
	for _, output := range slices.Concat(evidence.ListOutputs("warm-up", run.Warmups), outputs) {
		if output.Clip == nil {
			findings.Add(campaign.BadMedia, "%s gave no readable output: %s.", output.Name, output.Unreadable)
		}
	}
	for i := range min(len(run.Scored), len(criteria.GetReference().Scored)) {
		if count, expectedCount := len(run.Scored[i].GetOutputs()), len(criteria.Reference.Scored[i].GetOutputs()); count != expectedCount {
			findings.Add(campaign.BadMedia, "prompt %d gave %d outputs, and the baseline gave %d.", i+1, count, expectedCount)
			return findings
		}
	}
	for i, output := range outputs[:min(len(outputs), len(expected))] {
		if output.Clip != nil {
			findings.Join(CheckClip(output.Name, getBaselineClip(output, expected[i]), *output.Clip))
			findings.Join(checkDistinct(outputs[:i+1], expected))
		}
	}
	return findings
}

// checkDistinct finds an earlier output that the last one repeats, where the baseline's two differ.
func checkDistinct(outputs, expected []evidence.NamedOutput) campaign.Findings {
	last := len(outputs) - 1
	clip, expectedClip := outputs[last].Clip, expected[last].Clip
	for i, earlier := range outputs[:last] {
		if earlier.Clip == nil || expected[i].Clip.Pixels == expectedClip.Pixels {
			continue
		}
		if earlier.Clip.Pixels == clip.Pixels || hasDropped(clip.ComputeSketchDistance(*earlier.Clip), expectedClip.ComputeSketchDistance(*expected[i].Clip), minDistance, visibleDistance) {
			return campaign.NewFindings(campaign.BadMedia, "%s and %s gave the same picture, and the baseline's differ.", earlier.Name, outputs[last].Name)
		}
	}
	return nil
}

func hasDropped(value, baseline, least, visible float64) bool {
	return baseline >= visible && !(value >= least*baseline)
}

// CheckClip compares one output with the baseline's in all but its distance.
func CheckClip(name string, baseline, clip evidence.Clip) (findings campaign.Findings) {
	if baseline.Content == "" || clip.Content == "" {
		baseline, clip = dropVersionTwoFields(baseline), dropVersionTwoFields(clip)
	}
	switch {
	case clip.Frames != baseline.Frames:
		return campaign.NewFindings(campaign.BadMedia, "%s has %d frames, the baseline has %d.", name, clip.Frames, baseline.Frames)
	case clip.Width != baseline.Width || clip.Height != baseline.Height:
		return campaign.NewFindings(campaign.BadMedia, "%s is %dx%d, the baseline is %dx%d.", name, clip.Width, clip.Height, baseline.Width, baseline.Height)
	case !isComplete(clip.Frames, clip.Contrast, clip.Motion, clip.Sharpness):
		return campaign.NewFindings(campaign.BadMedia, "%s lacks the measurements of some frames.", name)
	case clip.FPS != baseline.FPS:
		findings.Add(campaign.BadMedia, "%s plays at %g fps, the baseline at %g.", name, clip.FPS, baseline.FPS)
	case !slices.EqualFunc(clip.Timestamps, baseline.Timestamps, func(a, b float64) bool { return math.Abs(a-b) <= maxTimestampError }):
		findings.Add(campaign.BadMedia, "%s shows its frames at other times than the baseline does.", name)
	}
	if hasDropped(clip.Transparency, baseline.Transparency, minTransparency, visibleTransparency) {
		findings.Add(campaign.BadMedia, "%s has lost its alpha channel (mean transparency %.1f, the baseline has %.1f).", name, clip.Transparency, baseline.Transparency)
	}
	if clip.Format != baseline.Format || clip.Encoding != baseline.Encoding || clip.Parameters != baseline.Parameters {
		findings.Add(campaign.WorkloadChanged, "%s is encoded with %s, the baseline with %s. The output encoding is frozen.",
			name, describeEncodingDifference(clip, baseline), describeEncodingDifference(baseline, clip))
	}
	if expected := baseline.Audio; expected != nil && (clip.Audio == nil || math.Abs(clip.Audio.Seconds-expected.Seconds) > 0.1 ||
		hasDropped(clip.Audio.Loudness, expected.Loudness, minLoudness, audibleLoudness)) {
		findings.Add(campaign.BadMedia, "%s has lost audio: the baseline has %.1f s of sound.", name, expected.Seconds)
	}
	if frame := findFirstDrop(clip.Contrast, baseline.Contrast, minContrast, visibleContrast); frame >= 0 {
		findings.Add(campaign.BadMedia, "%s is flat at frame %d (contrast %.1f, the baseline has %.1f). Look for NaN or an unwritten buffer.",
			name, frame+1, clip.Contrast[frame], baseline.Contrast[frame])
	} else if hasDropped(stats.Mean(clip.Sharpness), stats.Mean(baseline.Sharpness), minSharpness, visibleSharpness) {
		findings.Add(campaign.BadMedia, "%s is blurred (sharpness %.2f, the baseline has %.2f).", name, stats.Mean(clip.Sharpness), stats.Mean(baseline.Sharpness))
	}
	if frame := findFirstDrop(clip.Motion, baseline.Motion, minStep, visibleStep); frame >= 0 {
		findings.Add(campaign.BadMedia, "%s is frozen at frame %d, where the baseline moves.", name, frame+1)
	} else if hasDropped(stats.Mean(clip.Motion), stats.Mean(baseline.Motion), minMotion, visibleMotion) {
		findings.Add(campaign.BadMedia, "%s is too still (motion %.2f, the baseline has %.2f).", name, stats.Mean(clip.Motion), stats.Mean(baseline.Motion))
	}
	return findings
}

// dropVersionTwoFields makes clip comparable with one that was recorded under rules version 1.
func dropVersionTwoFields(clip evidence.Clip) evidence.Clip {
	clip.Parameters, clip.Timestamps, clip.Transparency = "", nil, 0
	return clip
}

func describeEncodingDifference(clip, other evidence.Clip) string {
	words := func(c evidence.Clip) []string {
		return strings.Fields(c.Format + " " + c.Encoding + " " + c.Parameters)
	}
	if own := verifier.Subtract(words(clip), words(other)); len(own) > 0 {
		return verifier.FormatList(own)
	}
	return clip.Format
}

func findFirstDrop(values, baseline []float64, least, visible float64) int {
	for frame := range values {
		if hasDropped(values[frame], baseline[frame], least, visible) {
			return frame
		}
	}
	return -1
}

// isComplete reports whether every series has one finite value per frame.
func isComplete(frames int, series ...[]float64) bool {
	for _, values := range series {
		if frames < 1 || len(values) != frames || slices.ContainsFunc(values, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }) {
			return false
		}
	}
	return true
}
