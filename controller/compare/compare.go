// Package compare applies the media and quality gates to two outputs, or to two directories of outputs. It needs no campaign.
package compare

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/engine/python"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/evidence/media"
	"sgl-diffusion-engine/verifier/diffusion"
)

// Options name the programs to use. Without Python there is no LPIPS.
type Options struct{ Python, FFmpeg string }

// Report covers all pairs. The metrics are nil if no pair could be compared frame by frame.
type Report struct {
	Metrics
	QualityClass campaign.Class `json:"quality_class,omitempty"`
	// BeyondRounding names the measures that exceed the limits of the class lossless.
	BeyondRounding []string          `json:"beyond_rounding,omitempty"`
	Findings       campaign.Findings `json:"findings"`
	Pairs          []Pair            `json:"pairs"`
}

// Metrics are means over frames, and the worst frame's. The Measures are omitted where they are 0.
type Metrics struct {
	Identical         bool     `json:"identical"`
	SSIM              *float64 `json:"ssim"`
	PSNR              *float64 `json:"psnr"`
	LPIPS             *float64 `json:"lpips"`
	WorstFrameSSIM    *float64 `json:"worst_frame_ssim"`
	WorstFramePSNR    *float64 `json:"worst_frame_psnr"`
	MeetsSGLangLimits bool     `json:"meets_sglang_limits"`
	campaign.Measures
}

// Pair is one output beside its baseline.
type Pair struct {
	Name string `json:"name"`
	Metrics
	WorstFrame int `json:"worst_frame,omitempty"` // counted from 1
	// WorstRegionBounds locates Measures.WorstRegion. Its frame is also counted from 1.
	WorstRegionBounds evidence.Region `json:"worst_region_bounds,omitzero"`
	Baseline          *ClipStatistics `json:"baseline"`
	Candidate         *ClipStatistics `json:"candidate"`
}

// ClipStatistics has the statistics of one output, in levels from 0 to 255.
type ClipStatistics struct {
	Width         int     `json:"width"`
	Height        int     `json:"height"`
	Frames        int     `json:"frames"`
	LeastContrast float64 `json:"least_contrast"`
	Motion        float64 `json:"motion"`
	Sharpness     float64 `json:"sharpness"`
}

func summarizeClip(clip evidence.Clip) *ClipStatistics {
	return &ClipStatistics{clip.Width, clip.Height, clip.Frames, slices.Min(clip.Contrast), stat.Mean(clip.Motion, nil), stat.Mean(clip.Sharpness, nil)}
}

func computeMetrics(distances []evidence.Distance, identical bool) (Metrics, campaign.Distances) {
	sum := diffusion.SummarizeDistances(distances, len(distances))
	sum.Identical = identical
	return Metrics{identical, &sum.MeanSSIM, &sum.MeanPSNR, sum.MeanLPIPS, &sum.WorstFrameSSIM, &sum.WorstFramePSNR, sum.MeetsSGLangLimits, sum.Measures}, sum
}

// MeasurePaths compares two files, or the outputs of one name in two directories.
func MeasurePaths(baseline, candidate string, options Options) (Report, error) {
	report := Report{Findings: campaign.Findings{}, Pairs: []Pair{}}
	names, err := listOutputNames(baseline, candidate)
	if err != nil {
		return report, err
	}
	tools := options.findTools()
	defer tools.LPIPS.Close()
	var distances []evidence.Distance
	var outputs []evidence.NamedOutput
	identical := true
	for _, name := range names {
		pair := Pair{Name: cmp.Or(name, filepath.Base(candidate))}
		comparison, err := tools.Compare(filepath.Join(baseline, name), filepath.Join(candidate, name))
		switch {
		case errors.Is(err, media.ErrBaseline), errors.Is(err, media.ErrTool):
			return report, campaign.BadInput("%s: %v", pair.Name, err)
		case err != nil:
			report.Findings.Add(campaign.BadMedia, "%s is unreadable: %v.", pair.Name, err)
		default:
			pair.Baseline, pair.Candidate = summarizeClip(comparison.Baseline), summarizeClip(comparison.Candidate)
			report.Findings.Join(diffusion.CheckClip(pair.Name, comparison.Baseline, comparison.Candidate))
		}
		if distance := comparison.Distance; err == nil && distance != nil {
			pair.Metrics, _ = computeMetrics([]evidence.Distance{*distance}, diffusion.HasSameContent(comparison.Baseline, comparison.Candidate))
			pair.WorstFrame, distances = distance.FindWorstFrame()+1, append(distances, *distance)
			if pair.WorstRegion > 0 {
				pair.WorstRegionBounds = distance.WorstRegion
				pair.WorstRegionBounds.Frame++
			}
			outputs = append(outputs, evidence.NamedOutput{Output: &evidence.Output{Distance: distance}, Name: pair.Name})
		}
		report.Pairs, identical = append(report.Pairs, pair), identical && pair.Identical
	}
	if len(distances) > 0 {
		var sum campaign.Distances
		report.Metrics, sum = computeMetrics(distances, identical)
		class, findings := diffusion.ClassifyWithDefaults(&sum, outputs)
		report.QualityClass, report.BeyondRounding = class, sum.BeyondRounding
		report.Findings.Join(findings)
	}
	return report, nil
}

func (o Options) findTools() media.Tools {
	tools := media.Tools{FFmpeg: o.FFmpeg}
	if o.Python != "" {
		if strings.Contains(o.Python, "/") {
			o.Python, _ = filepath.Abs(o.Python) // without a working directory it stays unfound, and LPIPS says so
		}
		tools.LPIPS = &media.LPIPS{Python: []string{o.Python}, Env: os.Environ()}
	}
	if tools.FFmpeg == "" {
		tools.FFmpeg, _ = exec.LookPath("ffmpeg") // only a video needs it, and its error says so
	}
	if tools.FFmpeg == "" {
		tools.FFmpeg = python.FindBundledFFmpeg(cmp.Or(o.Python, "python3"))
	}
	return tools
}

var outputExtensions = []string{".mp4", ".webm", ".mkv", ".mov", ".avi", ".gif", ".png", ".apng", ".jpg", ".jpeg", ".webp"}

// listOutputNames lists the outputs under the baseline directory. Two files are one pair, with an empty name.
func listOutputNames(baseline, candidate string) (names []string, err error) {
	var isDir [2]bool
	for i, path := range []string{baseline, candidate} {
		info, err := os.Stat(path)
		if err != nil {
			return nil, campaign.BadInput("cannot read %s: %v", path, errors.Unwrap(err))
		}
		isDir[i] = info.IsDir()
	}
	if isDir[0] != isDir[1] {
		return nil, campaign.BadInput("--baseline %s and --candidate %s must be two files or two directories", baseline, candidate)
	}
	if !isDir[0] {
		return []string{""}, nil
	}
	err = fs.WalkDir(os.DirFS(baseline), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && slices.Contains(outputExtensions, strings.ToLower(filepath.Ext(name))) {
			names = append(names, name)
		}
		return err
	})
	if err == nil && len(names) == 0 {
		err = campaign.BadInput("--baseline %s contains no file with one of the extensions %s", baseline, strings.Join(outputExtensions, " "))
	}
	return names, err
}
