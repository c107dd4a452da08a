package main

import (
	"fmt"
	"strconv"

	"github.com/urfave/cli/v3"

	"sgl-diffusion-engine/controller/compare"
)

var compareSpec = commandSpec{
	name: "compare", usage: "apply the image, video and audio quality checks to two files or directories",
	requiredFlags: []string{"baseline", "candidate"}, isCampaignOptional: true,
	detail: "In directories, files are paired by name. A metric shown as - was not measured.",
	flags: []cli.Flag{
		newStringFlag("baseline", "the `PATH` of the reference output"),
		newStringFlag("candidate", "the `PATH` of the output to evaluate"),
		newStringFlag("python", "the `PATH` of an interpreter that has the lpips package"),
		newStringFlag("ffmpeg", "the `PATH` of the video decoder (default: ffmpeg, or the one in Python's imageio-ffmpeg)"),
	},
	handler: newHandler(runCompare),
}

type compareResponse struct {
	envelope
	compare.Report
}

func runCompare(inv *invocation) (*compareResponse, error) {
	result, err := compare.MeasurePaths(inv.String("baseline"), inv.String("candidate"), compare.Options{Python: inv.String("python"), FFmpeg: inv.String("ffmpeg")})
	if err != nil {
		return nil, err
	}
	var rows [][]string
	for _, pair := range result.Pairs {
		row := formatMetricsRow(pair.Name, pair.Metrics)
		if before, after := pair.Baseline, pair.Candidate; after != nil {
			row = append(row,
				fmt.Sprintf("%.1f -> %.1f", before.LeastContrast, after.LeastContrast),
				fmt.Sprintf("%.2f -> %.2f", before.Motion, after.Motion),
				fmt.Sprintf("%.2f -> %.2f", before.Sharpness, after.Sharpness))
		}
		rows = append(rows, row)
	}
	if len(result.Pairs) > 1 {
		rows = append(rows, formatMetricsRow("all", result.Metrics))
	}
	inv.appendTable([]string{"FILE", "SSIM", "WORST FRAME SSIM", "PSNR (dB)", "LPIPS", "IDENTICAL", "MIN CONTRAST", "MOTION", "SHARPNESS"}, 0, rows)
	inv.appendMeasuresTable(result)
	inv.appendFindings(result.Findings)
	if len(result.Findings) > 0 {
		inv.exitCode = exitRefused
	}
	return &compareResponse{Report: result}, nil
}

func (inv *invocation) appendMeasuresTable(result compare.Report) {
	var rows [][]string
	for _, pair := range result.Pairs {
		if pair.SSIM == nil || pair.Identical {
			continue
		}
		row := []string{pair.Name}
		for _, value := range []float64{pair.Flicker, pair.ColourShift, pair.WorstRegion, pair.TextureChange, pair.AlphaError, pair.AudioSpectrogram, pair.AudioSpectrum} {
			row = append(row, fmt.Sprintf("%.2f", value))
		}
		rows = append(rows, row)
	}
	if len(rows) > 0 {
		inv.appendTable([]string{"FILE", "FLICKER", "COLOUR SHIFT", "WORST REGION", "TEXTURE CHANGE", "ALPHA ERROR", "SPECTROGRAM (dB)", "SPECTRUM (dB)"}, 0, rows)
	}
	if result.QualityClass != "" {
		inv.appendLine("quality class: %s", result.QualityClass)
	}
}

func formatMetricsRow(name string, m compare.Metrics) []string {
	return []string{name, formatMetric(m.SSIM), formatMetric(m.WorstFrameSSIM), formatMetric(m.PSNR), formatMetric(m.LPIPS), strconv.FormatBool(m.Identical)}
}

func formatMetric(value *float64) string {
	if value == nil {
		return "-"
	}
	return fmt.Sprintf("%.3f", *value)
}
