package diffusion

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/verifier"
)

func TestATightenedLimitHoldsForLosslessOutputs(t *testing.T) {
	lossless := campaign.Distances{MeanSSIM: 0.95, WorstFrameSSIM: 0.94, MeanPSNR: 30, MeanLPIPS: new(0.3), WorstPromptLPIPS: new(0.3), MeetsSGLangLimits: true}
	withoutLPIPS, identical := lossless, campaign.Distances{MeanSSIM: 1, WorstFrameSSIM: 1, MeanPSNR: evidence.PerfectPSNR, Identical: true}
	withoutLPIPS.MeanLPIPS, withoutLPIPS.WorstPromptLPIPS = nil, nil
	for name, test := range map[string]struct {
		distances campaign.Distances
		change    func(*campaign.Limits)
		refusal   string
	}{
		"default limits":       {lossless, func(*campaign.Limits) {}, ""},
		"a looser limit":       {lossless, func(l *campaign.Limits) { l.MeanLPIPS = 0.26 }, ""},
		"tightened and met":    {lossless, func(l *campaign.Limits) { l.MeanSSIM = 0.95 }, ""},
		"mean SSIM":            {lossless, func(l *campaign.Limits) { l.MeanSSIM = 0.96 }, "mean SSIM is 0.950"},
		"worst frame":          {lossless, func(l *campaign.Limits) { l.WorstFrameSSIM = 0.95 }, "worst frame's SSIM is 0.940"},
		"mean PSNR":            {lossless, func(l *campaign.Limits) { l.MeanPSNR = 31 }, "mean PSNR is 30.000"},
		"mean LPIPS":           {lossless, func(l *campaign.Limits) { l.MeanLPIPS = 0.2 }, "mean LPIPS is 0.300"},
		"worst prompt's LPIPS": {lossless, func(l *campaign.Limits) { l.WorstPromptLPIPS = 0 }, "worst prompt's LPIPS is 0.300"},
		"unmeasured LPIPS":     {withoutLPIPS, func(l *campaign.Limits) { l.MeanLPIPS = 0.2 }, "LPIPS limit of 0.2 cannot be checked"},
		"identical outputs":    {identical, func(l *campaign.Limits) { l.MeanLPIPS = 0 }, ""},
	} {
		criteria := verifier.RunCriteria{SearchConfig: campaign.NewDefaultSearchConfig()}
		test.change(&criteria.SearchConfig.Limits)
		_, refusals := classifyDistances(criteria, &test.distances)
		assert.Equal(t, test.refusal == "", len(refusals) == 0, name)
		assert.Contains(t, fmt.Sprint(refusals), test.refusal, name)
	}
}
