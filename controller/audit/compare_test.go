package audit

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"sgl-diffusion-engine/campaign"
)

func TestRewordingIsNoMismatchAndAnyOtherChangeIs(t *testing.T) {
	recorded := campaign.Verdict{Outcome: campaign.Rejected, Gain: 1.01, Findings: campaign.NewFindings(campaign.NoGain, "too slow")}
	for name, test := range map[string]struct {
		change func(*campaign.Verdict)
		isSame bool
	}{
		"message":    {func(v *campaign.Verdict) { v.Findings = campaign.NewFindings(campaign.NoGain, "not faster") }, true},
		"code":       {func(v *campaign.Verdict) { v.Findings = campaign.NewFindings(campaign.Quality, "too slow") }, false},
		"no finding": {func(v *campaign.Verdict) { v.Findings = campaign.Findings{} }, false},
		"value":      {func(v *campaign.Verdict) { v.Gain = 1.02 }, false},
		"outcome":    {func(v *campaign.Verdict) { v.Outcome = campaign.Verified }, false},
	} {
		recomputed := recorded
		test.change(&recomputed)
		assert.Equal(t, test.isSame, hasSameValues(recorded, recomputed), name)
	}
}
