package verifier_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
)

func evaluateTampered(t *testing.T, tamper func(*evidence.Record)) campaign.Verdict {
	t.Helper()
	w := newSimulatedCampaign(t, machine{noise: 0.005}, 1, 100)
	w.tamper = tamper
	return w.submit("candidate", 2)
}

func setAllDistances(ssim, psnr, lpips float64) func(*evidence.Record) {
	return func(run *evidence.Record) {
		for i := range run.Scored {
			setDistance(&run.Scored[i], ssim, psnr, lpips)
		}
	}
}

// The control lies at SSIM 0.9, 26 dB and LPIPS 0.1.
func TestQualityClasses(t *testing.T) {
	oneOutput := func(change func(*evidence.Distance)) func(*evidence.Record) {
		return func(run *evidence.Record) {
			setAllDistances(0.8, 22, 0.2)(run)
			change(run.Scored[2].Distance)
		}
	}
	for name, test := range map[string]struct {
		tamper  func(*evidence.Record)
		class   campaign.Class
		refusal string
	}{
		"identical":                {nil, campaign.Exact, ""},
		"within SGLang's limits":   {setAllDistances(0.93, 25, 0.2), campaign.Lossless, ""},
		"an LPIPS of zero":         {setAllDistances(0.99, 40, 0), campaign.Lossless, ""},
		"within the control's":     {setAllDistances(0.86, 23, 0.14), campaign.Lossless, ""},
		"one metric beyond it":     {setAllDistances(0.86, 23, 0.16), campaign.High, ""},
		"on the limits of high":    {setAllDistances(0.65, 18, 0.25), campaign.High, ""},
		"mean LPIPS":               {setAllDistances(0.8, 22, 0.26), campaign.High, "mean LPIPS is 0.260"},
		"mean SSIM":                {setAllDistances(0.64, 22, 0.2), campaign.High, "mean SSIM is 0.640"},
		"an SSIM of zero":          {setAllDistances(0, 22, 0.2), campaign.High, "mean SSIM is 0.000"},
		"mean PSNR":                {setAllDistances(0.8, 17.9, 0.2), campaign.High, "mean PSNR is 17.900"},
		"the worst prompt's LPIPS": {oneOutput(func(d *evidence.Distance) { d.LPIPS = repeatPerFrame(0.36) }), campaign.High, "worst prompt's LPIPS is 0.360"},
		"the worst frame":          {oneOutput(func(d *evidence.Distance) { d.SSIM[1] = 0.49 }), campaign.High, "worst at prompt 3, frame 2"},
	} {
		t.Run(name, func(t *testing.T) {
			verdict := evaluateTampered(t, test.tamper)
			assert.Equal(t, test.class, verdict.QualityClass)
			assert.Equal(t, test.refusal == "", verdict.Outcome.IsPassing(), "%s", verdict.Findings)
			assert.Contains(t, verdict.Findings.String(), test.refusal)
			assert.Equal(t, test.class == campaign.Exact, verdict.Outcome == campaign.Verified)
		})
	}
}

func TestDamagedEvidenceNeverPasses(t *testing.T) {
	for name, test := range map[string]struct {
		damage func(*evidence.Measurement)
		code   campaign.Code
	}{
		"no distance":     {func(g *evidence.Measurement) { g.Distance = nil }, campaign.Quality},
		"no LPIPS":        {func(g *evidence.Measurement) { g.Distance.LPIPS = nil }, campaign.Quality},
		"truncated SSIM":  {func(g *evidence.Measurement) { g.Distance.SSIM = g.Distance.SSIM[:2] }, campaign.Quality},
		"NaN":             {func(g *evidence.Measurement) { g.Distance.LPIPS[0] = math.NaN() }, campaign.Quality},
		"infinite":        {func(g *evidence.Measurement) { g.Distance.PSNR[0] = math.Inf(1) }, campaign.Quality},
		"no clip":         {func(g *evidence.Measurement) { g.Clip = nil }, campaign.BadMedia},
		"no motion":       {func(g *evidence.Measurement) { g.Clip.Motion = nil }, campaign.BadMedia},
		"blurred":         {func(g *evidence.Measurement) { g.Clip.Sharpness = repeatPerFrame(1) }, campaign.BadMedia},
		"a repeat":        {func(g *evidence.Measurement) { g.Clip.Pixels = "0" }, campaign.BadMedia},
		"no own time":     {func(g *evidence.Measurement) { g.EngineSeconds = nil }, campaign.ClockMismatch},
		"no time":         {func(g *evidence.Measurement) { g.Seconds = 0 }, campaign.ClockMismatch},
		"an extra output": {func(g *evidence.Measurement) { g.MoreOutputs = []evidence.Output{g.Output} }, campaign.BadMedia},
		"no steps":        {func(g *evidence.Measurement) { g.Steps = 0 }, campaign.WorkloadChanged},
	} {
		t.Run(name, func(t *testing.T) {
			verdict := evaluateTampered(t, func(run *evidence.Record) { test.damage(&run.Scored[3]) })
			assert.Equal(t, campaign.Rejected, verdict.Outcome)
			assert.True(t, verdict.Findings.Has(test.code), "%s", verdict.Findings)
			assert.NotPanics(t, func() { campaign.JSON(verdict) }, "the verdict must be storable")
		})
	}
	verdict := evaluateTampered(t, func(run *evidence.Record) { run.Scored = run.Scored[:4] })
	assert.Contains(t, verdict.Findings.String(), "run_failed: the run holds 4 of 5 requests")
}

func TestLooserLimitsAcceptASealedRun(t *testing.T) {
	// The one block of a rejected candidate shows a gain only if it was interleaved.
	for interleaves, expected := range map[bool]campaign.Outcome{true: campaign.NeedsReview, false: campaign.Inconclusive} {
		w := newSimulatedCampaign(t, machine{noise: 0.005, interleaves: interleaves}, 1, 100)
		w.tamper = setAllDistances(0.8, 22, 0.3)
		verdict := w.submit("candidate", 2)
		require.Equal(t, campaign.Rejected, verdict.Outcome)
		looser := w.state.SearchConfig
		looser.Limits.MeanLPIPS = 0.31
		w.apply(campaign.Amended{After: looser})
		again, err := w.getVerifier().ReevaluateCandidate(w.state, 1)
		require.NoError(t, err)
		assert.Equal(t, expected, again.Outcome)
		assert.Equal(t, verdict.Run, again.Run)
		assert.False(t, again.Findings.Has(campaign.Quality))
	}
}

func TestABaselineThatDoesNotRepeatIsReported(t *testing.T) {
	w := newSimulatedCampaign(t, machine{}, 1, 2)
	first, control := w.records["r0001"], w.records["r0002"]
	first.Warmups, control.Warmups = first.Scored[:2], control.Scored[:2]
	baseline, err := w.getVerifier().SummarizeBaseline(w.state)
	require.NoError(t, err)
	require.Len(t, baseline.Notices, 1)
	assert.Contains(t, baseline.Notices[0], "is not deterministic: the same request in two processes differs by SSIM 0.9000")
}
