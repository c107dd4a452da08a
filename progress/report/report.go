// Package report draws a campaign as one HTML page that needs no other file.
package report

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"path/filepath"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/evidence/archive"
	"sgl-diffusion-engine/progress"
)

var (
	//go:embed page.html
	layout string
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

type page struct {
	progress.Progress
	State      campaign.State
	Summary    string
	Scope      []progress.Fact
	Candidates []candidate
	Axis       axis
	Stages     []stage
	Pictures   []picture

	Style      template.CSS
	Script     template.JS
	ScriptHash string
}

type candidate struct {
	campaign.Candidate
	Name    string
	Verdict campaign.Verdict
	InStack bool
	Review  campaign.Review
	Diff    []string
}

// axis maps speed-ups to percentages of the chart's width.
type axis struct{ low, high float64 }

// At returns the position of speedup.
func (a axis) At(speedup float64) float64 { return 100 * (speedup - a.low) / (a.high - a.low) }

// Span is the width of a verdict's interval.
func (a axis) Span(v campaign.Verdict) float64 { return a.At(v.SpeedupHigh) - a.At(v.SpeedupLow) }

type stage struct {
	progress.Stage
	BeforeWidth, AfterWidth float64
}

// RenderHTML renders the report of state as HTML.
func RenderHTML(state campaign.State, archive archive.Archive) (html []byte, err error) {
	sum := sha256.Sum256([]byte(script))
	p := page{
		Progress: progress.BuildProgress(state), State: state, Summary: progress.FormatSummary(state), Scope: progress.ListScopeFacts(state), Stages: listStages(state),
		Style: template.CSS(style), Script: template.JS(script), ScriptHash: base64.StdEncoding.EncodeToString(sum[:]),
	}
	if p.Candidates, err = listCandidates(state, archive); err != nil {
		return nil, err
	}
	if p.Pictures, err = buildPictures(state, archive); err != nil {
		return nil, err
	}
	p.Axis = axis{0.9, 1.05 * p.Target}
	for _, c := range p.Candidates {
		p.Axis = axis{min(p.Axis.low, 0.97*cmp.Or(c.Verdict.SpeedupLow, 1)), max(p.Axis.high, 1.03*c.Verdict.SpeedupHigh)}
	}
	return renderPage(p)
}

func renderPage(p page) ([]byte, error) {
	pageTemplate, err := template.New("").Funcs(template.FuncMap{
		"quality": progress.FormatQuality, "kind": classifyDiffLine, "json": formatJSON,
		"speedup": progress.FormatSpeedup, "interval": progress.FormatInterval, "latencies": progress.FormatLatencies,
		"default": progress.DescribeDefault, "costs": progress.ListCosts, "settings": progress.ListSettings, "finalVerification": progress.DescribeFinalVerification,
	}).Parse(layout)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = pageTemplate.Execute(&out, p)
	return out.Bytes(), err
}

func formatJSON(value any) string { return string(campaign.JSON(value)) }

func classifyDiffLine(line string) string {
	return map[byte]string{'+': "added", '-': "removed", '@': "hunk"}[line[0]]
}

// listCandidates lists each build once, as it was last judged. A measure and its submit are one.
func listCandidates(state campaign.State, archive archive.Archive) (list []candidate, err error) {
	stack := state.ListLayers(state.Top)
	for _, own := range state.Candidates {
		verdict := progress.GetDisplayedVerdict(state, own.ID)
		if verdict == nil {
			continue
		}
		c := candidate{Candidate: own, Name: own.ID.String(), Verdict: *verdict, Review: state.Reviews[verdict.Run]}
		c.InStack = slices.ContainsFunc(stack, func(layer campaign.Candidate) bool { return layer.ID == own.ID })
		diff, err := archive.ReadDiff(own)
		if err != nil {
			return nil, err
		}
		const maxDiffBytes = 200 << 10
		c.Diff = slices.Collect(strings.Lines(strings.ToValidUTF8(string(diff[:min(len(diff), maxDiffBytes)]), "\uFFFD")))
		if len(diff) > maxDiffBytes {
			c.Diff = append(c.Diff, "\n… the rest is in "+filepath.Join(evidence.GetCandidateDir(own.ID), evidence.DiffFile))
		}
		list = append(slices.DeleteFunc(list, func(earlier candidate) bool {
			return !earlier.InStack && earlier.Build.Key == own.Build.Key && earlier.Parent == own.Parent && earlier.Verdict.Run == verdict.Run
		}), c)
	}
	return list, nil
}

// listStages returns the whole request, then its stages.
func listStages(state campaign.State) (list []stage) {
	result := state.GetStackResult()
	longest := max(result.BaselineSeconds, result.Seconds)
	if longest == 0 {
		return nil
	}
	whole := progress.Stage{Name: "Whole request", Before: result.BaselineSeconds, After: result.Seconds}
	for _, times := range slices.Insert(progress.ListStages(state), 0, whole) {
		list = append(list, stage{times, 100 * times.Before / longest, 100 * times.After / longest})
	}
	return list
}
