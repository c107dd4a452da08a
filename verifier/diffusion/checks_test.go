package diffusion

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
)

// The indexes of the checks in buildCheckedRun.
const longPrompt, firstRepeat, secondRepeat, changedEnding, otherShape, otherSeed = 0, 1, 2, 3, 4, 5

// buildCheckedRun returns the run of a deterministic build whose output depends on the end of a long prompt.
func buildCheckedRun() *evidence.Record {
	run := &evidence.Record{Run: "r0009", Warmups: buildMeasuredRun("warm-up", campaign.Measures{}).Scored}
	kinds := []evidence.CheckKind{evidence.LongPrompt, evidence.RepeatedRequest, evidence.RepeatedRequest, evidence.ChangedEnding, evidence.OtherShape, evidence.OtherSeed}
	for i, psnr := range []float64{0, evidence.PerfectPSNR, evidence.PerfectPSNR, 25, 0, 12} {
		measurement := buildMeasuredRun("same", campaign.Measures{}).Scored[0]
		measurement.Request = campaign.Params{"prompt": campaign.JSON("A long prompt"), "width": campaign.JSON(96), "height": campaign.JSON(64)}
		run.Checks = append(run.Checks, evidence.Check{Measurement: measurement, Kind: kinds[i], PSNRToPrevious: psnr})
	}
	return run
}

func TestChecksFindOnlyWhatTheBaselineDoesNotDo(t *testing.T) {
	for finding, damage := range map[string]func(checks []evidence.Check){
		"a request of another shape (96x64x1) failed": func(checks []evidence.Check) { checks[otherShape].Error = "AssertionError" },
		"a prompt of 3 words failed":                  func(checks []evidence.Check) { checks[longPrompt].Error = "IndexError" },
		`"repeated request" gave no readable output`:  func(checks []evidence.Check) { checks[secondRepeat].Clip = nil },
		"two outputs 20.0 dB apart":                   func(checks []evidence.Check) { checks[secondRepeat].PSNRToPrevious = 20 },
		"two seeds gave the same output":              func(checks []evidence.Check) { checks[otherSeed].PSNRToPrevious = evidence.PerfectPSNR },
		"cuts the prompt short":                       func(checks []evidence.Check) { checks[changedEnding].PSNRToPrevious = evidence.PerfectPSNR },
		"two outputs 31.0 dB apart":                   func(checks []evidence.Check) { checks[firstRepeat].PSNRToPrevious = 31 },
	} {
		criteria, run := buildCriteria(campaign.Measures{}), buildCheckedRun()
		criteria.Reference = buildCheckedRun()
		report, findings := Policy{}.GradeChecks(criteria, run, run)
		assert.Empty(t, findings)
		assert.Equal(t, []string{"long prompt", "repeated request", "changed prompt ending", "other shape", "other seed"}, report.Applied)
		assert.Equal(t, campaign.Exact, report.Class)

		damage(run.Checks)
		_, findings = Policy{}.GradeChecks(criteria, run, run)
		assert.Contains(t, findings.String(), finding)

		damage(criteria.Reference.Checks)
		_, findings = Policy{}.GradeChecks(criteria, run, run)
		assert.Empty(t, findings, finding)
	}
}

func TestAnotherShapeIsGradedLikeAScoredOutput(t *testing.T) {
	criteria, run := buildCriteria(campaign.Measures{}), buildCheckedRun()
	criteria.Reference = buildCheckedRun()
	output := &run.Checks[otherShape].Output
	output.Clip.Content, output.Clip.Pixels = "changed", "changed"
	report, findings := Policy{}.GradeChecks(criteria, run, run)
	assert.Empty(t, findings)
	assert.Equal(t, campaign.Lossless, report.Class)

	output.Distance.SSIM = []float64{0.3, 0.3}
	_, findings = Policy{}.GradeChecks(criteria, run, run)
	assert.Contains(t, findings.String(), "quality: on a request of another shape (96x64x1)")
}

func TestANondeterministicBuildLeaksStateOnlyIfItsSecondRepeatIsCloser(t *testing.T) {
	criteria, run, earlier := buildCriteria(campaign.Measures{}), buildCheckedRun(), buildCheckedRun()
	criteria.Reference, earlier.Warmups[0].Clip.Content = buildCheckedRun(), "another"
	for secondPSNR, expectedCount := range map[float64]int{42: 0, 50: 1} {
		run.Checks[firstRepeat].PSNRToPrevious, run.Checks[secondRepeat].PSNRToPrevious = 40, secondPSNR
		_, findings := Policy{}.GradeChecks(criteria, run, earlier)
		assert.Len(t, findings, expectedCount)
	}
}

func TestAnApproximateBuildIsGradedOnlyAtTheFrozenStepCount(t *testing.T) {
	criteria, run := buildCriteria(campaign.Measures{}), buildCheckedRun()
	criteria.Reference, criteria.Techniques, run.Scored = buildCheckedRun(), []campaign.Technique{campaign.Cache}, []evidence.Measurement{{Steps: 20}}
	check := &run.Checks[otherShape]
	check.Clip.Content, check.Distance.SSIM = "changed", []float64{0.3, 0.3}
	for stepCount, isRefused := range map[int]bool{3: false, 20: true} {
		check.Steps, criteria.Reference.Checks[otherShape].Steps = stepCount, stepCount
		run.Checks[longPrompt].Steps, run.Checks[changedEnding].Steps = 3, 3
		_, findings := Policy{}.GradeChecks(criteria, run, run)
		assert.Equal(t, isRefused, findings.Has(campaign.Quality))
	}
}
