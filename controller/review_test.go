package controller

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"

	"sgl-diffusion-engine/campaign"
)

func TestAReviewListsTheValuesOfItsSwitches(t *testing.T) {
	review := Review{Activation: campaign.Activation{
		Env: campaign.Env{"SGLANG_CACHE_DIT_RDT": "0.24"}, ServerArgs: []campaign.Scalar{"--attention-backend=sage_attn", "--fuse-guidance"},
		SamplingParams: campaign.Params{"teacache_params": json.RawMessage(`{"threshold": 4.0}`)},
	}}
	expected := []string{"SGLANG_CACHE_DIT_RDT=0.24", "--attention-backend sage_attn", "--fuse-guidance", `sampling.teacache_params={"threshold":4.0}`}
	assert.Equal(t, expected, review.ListSwitches())
}

func TestAReviewNamesTheMeasuresBeyondRounding(t *testing.T) {
	verdict := campaign.Verdict{QualityClass: campaign.High, Quality: &campaign.Distances{}}
	assert.NotContains(t, describeReviewTask(verdict), "beyond rounding")
	verdict.Quality.BeyondRounding = []string{"colour_shift", "texture_change"}
	assert.Contains(t, describeReviewTask(verdict), "beyond rounding: colour_shift, texture_change.")
}
