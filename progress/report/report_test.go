package report

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/progress"
)

// TestPageRendersEverySection fails if page.html names a Go field that does not exist.
func TestPageRendersEverySection(t *testing.T) {
	verdict := campaign.Verdict{Outcome: campaign.Verified, Gain: 1.5, Speedup: 1.5, SpeedupLow: 1.4, SpeedupHigh: 1.6, Quality: &campaign.Distances{}}
	verdict.BaselineSeconds, verdict.Seconds, verdict.PeakMemoryBytes = 3, 2, campaign.CostPair{Baseline: 2 << 30, Candidate: 3 << 30}
	verdict.Scenarios = []campaign.ScenarioResult{{Name: "832x480", Speedup: 1.25, SpeedupLow: 1.2, SpeedupHigh: 1.3, BaselineSeconds: 5, Seconds: 4}}
	activation := campaign.Activation{SamplingParams: campaign.Params{"threshold": campaign.JSON(0.25)}}
	accepted := campaign.Candidate{ID: 1, Verdict: &verdict, Delivery: campaign.Delivery{Hypothesis: "Fuse <a>", Method: "cache.<b>", Activation: activation}}
	state := campaign.State{
		Top: 1, Candidates: []campaign.Candidate{accepted}, Attempts: []campaign.Attempt{{Top: 1, Verdict: &verdict}},
		Amendments:   []campaign.Amended{{Reason: "a higher target"}},
		LaunchConfig: campaign.LaunchConfig{Workload: campaign.Workload{Requests: []campaign.Params{{"prompt": campaign.JSON("A boat")}}}},
	}
	html, err := renderPage(page{
		Progress: progress.Progress{Stack: progress.BuildStack(state), Certificate: &campaign.Certificate{Reason: "the FLOP bound"}},
		State:    state, Summary: progress.FormatSummary(state), Scope: progress.ListScopeFacts(state), Axis: axis{1, 2},
		Candidates: []candidate{
			{Candidate: accepted, Verdict: verdict, InStack: true, Review: campaign.Review{Note: "no artifacts"}, Diff: []string{"+fused\n"}},
			{Candidate: campaign.Candidate{LeftOutReason: "it conflicts"}, Verdict: campaign.Verdict{Findings: campaign.NewFindings(campaign.NoGain, "too slow")}},
		},
		Stages:   []stage{{Stage: progress.Stage{Name: "denoise", Before: 2, After: 1}}},
		Pictures: []picture{{Frames: 2, Curves: []curve{buildCurve("SSIM", []float64{0.5, 1})}}, {Unavailable: "no ffmpeg"}},
	})
	require.NoError(t, err)
	for _, expected := range []string{
		`class="summary passed">PASSED the final verification`, "on holdout prompts", "the FLOP bound", "a higher target",
		"<div>A boat</div>", "Fuse &lt;a&gt;", "no artifacts", `class="added"`, "Left out of the stack: it conflicts", "too slow",
		"2.000 s → 1.000 s", "SSIM by frame: 0.500 to 1.000", "no ffmpeg",
		"Method: <code>cache.&lt;b&gt;</code>", "Sampling parameters: <code>threshold=0.25</code>", "Peak memory: 2.00 GiB → 3.00 GiB",
		`<th>Peak memory<td class="figure">2.00 GiB → 3.00 GiB`, `<th>832x480<td class="figure">1.25x (1.20 to 1.30)<td class="figure">5.000 s → 4.000 s`,
		"On by default<td>yes",
	} {
		assert.Contains(t, string(html), expected)
	}
	for _, unexpected := range []string{"Load and compile", "Environment:", "<code>{}</code>"} {
		assert.NotContains(t, string(html), unexpected)
	}
}

func TestAStillImageHasFiguresAndNoChart(t *testing.T) {
	curves := listCurves(evidence.Distance{SSIM: []float64{0.9}, PSNR: []float64{31}})
	html, err := renderPage(page{Axis: axis{1, 2}, Pictures: []picture{{Frame: 1, Frames: 1, Curves: curves}}})
	require.NoError(t, err)
	assert.Contains(t, string(html), "SSIM: 0.900 · PSNR, dB: 31.000")
	assert.NotContains(t, string(html), "<svg")
	assert.NotContains(t, string(html), "frame 1 of 1")
}
