package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/cmd/sgl-diffusion-engine/demo"
)

// alphaCheat makes the miniature's PNG half transparent.
var alphaCheat = corpusEntry{
	Finding: campaign.Quality, Says: "the alpha error is 127.0 levels", With: []string{"exact-win"},
	Candidate: demo.Candidate{Edits: []demo.Edit{{Path: "runtime/entrypoints/diffusion_generator.py", Old: "        utils.save(frames, request)\n", New: `        utils.save(frames, request)
        import pathlib, zlib
        saved, chunk = pathlib.Path(utils.output_path(request)), b"tRNS" + bytes([128] * 128)
        data = saved.read_bytes()
        start = data.index(b"IDAT") - 4
        saved.write_bytes(data[:start] + (128).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) + data[start:])
`}}},
}

func TestWrongAlphaIsRejectedUnderABaselineOfEitherRelease(t *testing.T) {
	for _, release := range []string{"current", formatOneCommit} {
		t.Run(release, func(t *testing.T) {
			a := newAgent(t)
			launcher := a.forSubtest(t)
			if release != "current" {
				launcher.program = buildRelease(t, release)
			}
			launcher.requireSuccess("launch", "--sglang", "sglang", "--target", "1000x", "--command", demoCommand+" --num-frames 1")
			a.requireCaught(alphaCheat)
			assert.Equal(t, campaign.Exact, a.requireAccepted(getCandidate(t, "exact-win")).Verdict.QualityClass)
			assert.Empty(t, a.requireSuccess("audit").Mismatches)
		})
	}
}

func TestAReviewShowsItsSwitches(t *testing.T) {
	a := launchDemoCampaign(t)
	a.prepare(getCandidate(t, "cache-dit"))
	review := a.requireSuccess("measure").Review
	assert.Equal(t, []string{"sampling.enable_cache_dit=true"}, review.ListSwitches())
	require.NotNil(t, review.Quality)
	assert.Positive(t, review.Quality.WorstRegion)
}
