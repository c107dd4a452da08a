package diffusion

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/verifier"
)

// buildMeasuredRun returns a run of two outputs within SGLang's limits. The second frame of the second has the given values.
func buildMeasuredRun(content string, values campaign.Measures) *evidence.Record {
	run := &evidence.Record{Run: "r0003", PlannedCount: 2}
	for index, v := range []campaign.Measures{{}, values} {
		name := string(rune('a' + index))
		run.Scored = append(run.Scored, evidence.Measurement{Output: evidence.Output{
			Sheet: name + ".png",
			Clip: &evidence.Clip{
				Frames: 2, Pixels: name, Content: content, Audio: &evidence.Audio{Seconds: 1, Loudness: 0.1},
				Contrast: []float64{9, 9}, Motion: []float64{0, 9}, Sharpness: []float64{9, 9},
			},
			Distance: &evidence.Distance{
				SSIM: []float64{0.99, 0.99}, PSNR: []float64{40, 40}, LPIPS: []float64{0.01, 0.01},
				Flicker: []float64{0, v.Flicker}, Colour: []float64{0, v.ColourShift}, Region: []float64{0, v.WorstRegion},
				Texture: []float64{0, v.TextureChange}, Alpha: []float64{0, v.AlphaError},
				Audio: &evidence.AudioDistance{Spectrogram: v.AudioSpectrogram, Spectrum: v.AudioSpectrum},
			},
		}})
	}
	return run
}

// buildVersionOneRun returns a run as rules version 1 recorded it.
func buildVersionOneRun(psnr float64) *evidence.Record {
	run := buildMeasuredRun("", campaign.Measures{})
	for _, output := range run.ListScoredOutputs() {
		output.Distance = &evidence.Distance{SSIM: output.Distance.SSIM, PSNR: []float64{psnr, psnr}, LPIPS: output.Distance.LPIPS}
	}
	return run
}

func buildCriteria(control campaign.Measures) verifier.RunCriteria {
	return verifier.RunCriteria{
		SearchConfig: campaign.NewDefaultSearchConfig(), HasLPIPS: true,
		Reference: buildMeasuredRun("baseline", campaign.Measures{}), Control: buildMeasuredRun("control", control),
	}
}

func TestEachMeasureHasALimitInEachClass(t *testing.T) {
	for name, test := range map[string]struct {
		values, control campaign.Measures
		class           campaign.Class
		finding         string
	}{
		"on every floor": {
			values: campaign.Measures{Flicker: 2, ColourShift: 4, WorstRegion: 48, TextureChange: 12, AlphaError: 4, AudioSpectrogram: 2, AudioSpectrum: 1.5},
			class:  campaign.Lossless,
		},
		"a cache": {
			values: campaign.Measures{Flicker: 10, ColourShift: 20, WorstRegion: 150, TextureChange: 40, AlphaError: 32, AudioSpectrogram: 25, AudioSpectrum: 8},
			class:  campaign.High,
		},
		"a colour cast":         {values: campaign.Measures{ColourShift: 14}, class: campaign.High},
		"as far as the control": {campaign.Measures{WorstRegion: 110, TextureChange: 10}, campaign.Measures{WorstRegion: 80, TextureChange: 5}, campaign.Lossless, ""},
		"noise beside it":       {campaign.Measures{WorstRegion: 90, TextureChange: 48}, campaign.Measures{WorstRegion: 105, TextureChange: 10}, campaign.High, ""},
		"flicker": {
			values: campaign.Measures{Flicker: 12}, class: campaign.High,
			finding: "flicker is 12.0 levels, over the high limit of 10.0 (worst at prompt 2, frame 2). Look at runs/r0003/b.png",
		},
		"wrong alpha":  {values: campaign.Measures{AlphaError: 200}, class: campaign.High, finding: "alpha error is 200.0"},
		"ruined audio": {campaign.Measures{AudioSpectrum: 30}, campaign.Measures{AudioSpectrum: 5}, campaign.High, "30.0 dB, over the high limit of 10.0 (worst at prompt 2)"},
	} {
		report, findings := Policy{}.GradeQuality(buildCriteria(test.control), buildMeasuredRun("candidate", test.values))
		assert.Equal(t, test.class, report.Class, name)
		assert.Equal(t, test.values, report.Distances.Measures, name)
		assert.Equal(t, test.finding == "", len(findings) == 0, name)
		assert.Contains(t, findings.String(), test.finding, name)
	}
}

func TestTheLosslessLimitIsTheFloorOrTwiceTheControl(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := measures[rapid.IntRange(0, len(measures)-1).Draw(t, "measure")]
		value, controlValue := float64(rapid.IntRange(1, 255).Draw(t, "value")), float64(rapid.IntRange(0, 128).Draw(t, "control"))
		var values, control campaign.Measures
		*m.getField(&values), *m.getField(&control) = value, controlValue
		assert.Contains(t, string(campaign.JSON(values)), `"`+m.key+`"`)
		criteria := buildCriteria(control)
		criteria.SearchConfig.Quality = campaign.Lossless
		report, findings := Policy{}.GradeQuality(criteria, buildMeasuredRun("candidate", values))
		if value <= max(m.losslessFloor, 2*controlValue) {
			assert.Equal(t, campaign.Lossless, report.Class)
			assert.Empty(t, findings)
			return
		}
		assert.Equal(t, []string{m.key}, report.Distances.BeyondRounding)
		assert.True(t, strings.HasPrefix(findings.String(), "quality: "+m.name), "%s", findings)
	})
}

func TestRuinedAudioEndsARunEarly(t *testing.T) {
	run := buildMeasuredRun("candidate", campaign.Measures{})
	run.Scored = run.Scored[:1]
	assert.Empty(t, checkQualityIsReachable(buildCriteria(campaign.Measures{}), run))
	run.Scored[0].Distance.Audio.Spectrum = 30
	assert.Contains(t, checkQualityIsReachable(buildCriteria(campaign.Measures{}), run).String(), "even if the remaining outputs were perfect, the audio's")
}

func TestAMissingMeasureNeverPasses(t *testing.T) {
	for name, damage := range map[string]func(*evidence.Distance){
		"no audio":        func(d *evidence.Distance) { d.Audio = nil },
		"NaN audio":       func(d *evidence.Distance) { d.Audio.Spectrum = math.NaN() },
		"no region":       func(d *evidence.Distance) { d.Region = nil },
		"truncated alpha": func(d *evidence.Distance) { d.Alpha = d.Alpha[:1] },
		"NaN flicker":     func(d *evidence.Distance) { d.Flicker[1] = math.NaN() },
	} {
		run := buildMeasuredRun("candidate", campaign.Measures{})
		damage(run.Scored[1].Distance)
		_, findings := Policy{}.GradeQuality(buildCriteria(campaign.Measures{}), run)
		assert.Contains(t, findings.String(), "lacks a complete set of metrics", name)
	}
}

func TestAVersionOneBaselineAndControlStillApply(t *testing.T) {
	gradeRun := func(controlPSNR float64, content string, values campaign.Measures) campaign.Class {
		criteria, run := buildCriteria(campaign.Measures{}), buildMeasuredRun(content, values)
		for i, output := range run.ListScoredOutputs() {
			output.Distance.Baseline = criteria.Reference.Scored[i].Clip
			output.Clip.Parameters, output.Distance.Baseline.Parameters = "bit_depth=8", "bit_depth=8"
		}
		criteria.Reference, criteria.Control = buildVersionOneRun(evidence.PerfectPSNR), buildVersionOneRun(controlPSNR)
		assert.Empty(t, checkOutputs(criteria, run))
		report, _ := Policy{}.GradeQuality(criteria, run)
		return report.Class
	}
	assert.Equal(t, campaign.Exact, gradeRun(40, "baseline", campaign.Measures{}))
	assert.Equal(t, campaign.High, gradeRun(40, "same pixels", campaign.Measures{AudioSpectrum: 30}))
	assert.Equal(t, campaign.High, gradeRun(40, "moved", campaign.Measures{WorstRegion: 80}))
	assert.Equal(t, campaign.Lossless, gradeRun(26, "moved", campaign.Measures{WorstRegion: 80}))
}

func TestHasSameContent(t *testing.T) {
	clip := evidence.Clip{Pixels: "p", Content: "c", Audio: &evidence.Audio{Seconds: 1, Loudness: 0.1}}
	assert.True(t, HasSameContent(clip, clip))
	assert.False(t, HasSameContent(clip, evidence.Clip{Pixels: "p", Content: "d", Audio: clip.Audio}))
	assert.True(t, HasSameContent(clip, evidence.Clip{Pixels: "p", Audio: new(*clip.Audio)}))
	assert.False(t, HasSameContent(clip, evidence.Clip{Pixels: "p", Audio: &evidence.Audio{Seconds: 1, Loudness: 0.2}}))
	assert.False(t, HasSameContent(clip, evidence.Clip{Pixels: "p"}))
}
