package report

import (
	"encoding/base64"
	"fmt"
	"html/template"
	"path/filepath"
	"slices"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/evidence/archive"
	"sgl-diffusion-engine/evidence/media"
)

// picture is one prompt's worst frame, and the metrics of all its frames.
type picture struct {
	Prompt           string
	Frame, Frames    int
	Baseline, Result template.URL
	Unavailable      string
	Curves           []curve
}

// curve is one metric over the frames, in a box of 100 by 20.
type curve struct {
	Name     string
	Min, Max float64
	Points   string
}

func buildPictures(state campaign.State, archive archive.Archive) (list []picture, err error) {
	if state.Top == campaign.Base {
		return nil, nil
	}
	run, err := state.FindRun(state.GetVerdict(state.Top).Run)
	if err != nil {
		return nil, err
	}
	state.EnvironmentVersion = run.EnvironmentVersion
	var records [2]*evidence.Record
	for side, run := range []campaign.Run{*state.FindFirstCompleteRun(campaign.RunPlan{Purpose: campaign.BaselineRun}), run} {
		if records[side], err = archive.ReadRecord(run.ID, run.Result.Digest); err != nil {
			return nil, err
		}
	}
	tools := media.Tools{FFmpeg: state.LaunchConfig.Runtime.FFmpeg}
	for i, output := range records[1].ListScoredOutputs() {
		distance := output.Distance
		p := picture{Prompt: output.Prompt, Frame: distance.FindWorstFrame() + 1, Frames: len(distance.SSIM)}
		for side, url := range []*template.URL{&p.Baseline, &p.Result} {
			record := records[side]
			file := record.ListScoredOutputs()[i].File
			name := filepath.Join(evidence.GetRunDir(record.Run), file)
			if err := archive.CheckFile(name, record.Files[file]); err != nil {
				return nil, err
			}
			// The campaign may have been copied to a machine without its ffmpeg.
			still, err := tools.Still(filepath.Join(archive.Dir, name), distance.FindWorstFrame())
			*url = template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(still))
			if err != nil {
				p.Unavailable = err.Error()
			}
		}
		p.Curves = listCurves(*distance)
		list = append(list, p)
	}
	return list, nil
}

// listCurves returns one curve for each metric that was measured.
func listCurves(distance evidence.Distance) []curve {
	curves := []curve{buildCurve("SSIM", distance.SSIM), buildCurve("PSNR, dB", distance.PSNR)}
	if len(distance.LPIPS) > 0 {
		curves = append(curves, buildCurve("LPIPS", distance.LPIPS))
	}
	return curves
}

func buildCurve(name string, values []float64) curve {
	c := curve{Name: name, Min: slices.Min(values), Max: slices.Max(values)}
	for frame, value := range values {
		height, width := 19-18*(value-c.Min+1e-9)/(c.Max-c.Min+2e-9), 100/float64(len(values))
		c.Points += fmt.Sprintf("%.2f,%.2f %.2f,%.2[2]f ", float64(frame)*width, height, float64(frame+1)*width)
	}
	return c
}
