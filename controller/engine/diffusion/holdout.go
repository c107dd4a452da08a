package diffusion

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/evidence/media"
	policy "sgl-diffusion-engine/verifier/diffusion"
)

// DrawHoldoutTemplates gives benchmark requests the input images that the campaign has used least.
// An image that the holdout set cannot supply is generated.
func (Engine) DrawHoldoutTemplates(state campaign.State, campaignDir string) (requests []campaign.Params, err error) {
	config := state.LaunchConfig
	useCounts := map[string]int{}
	for _, attempt := range state.Attempts {
		for _, request := range attempt.Requests {
			for _, item := range policy.ListInputImages(request) {
				useCounts[item]++
			}
		}
	}
	images := sortByUseCount(config.HoldoutImages, useCounts)
	for position := range config.Workload.CountHoldoutTemplates() {
		benchmarkRequest := config.Workload.Requests[config.Workload.FindRequestIndex(campaign.PromptSetID(len(state.Attempts)+1), position)]
		request, err := policy.ReplaceInputImages(benchmarkRequest, func(path string) (image string, err error) {
			if len(images) == 0 {
				return generateInputImage(config.Runtime, filepath.Join(campaignDir, evidence.InputDir), path)
			}
			image, images = images[0], images[1:]
			return image, nil
		})
		if err != nil {
			return nil, err
		}
		requests = append(requests, request)
	}
	return requests, nil
}

// sortByUseCount returns the least used items first, and those of equal count in random order.
func sortByUseCount(items []string, useCounts map[string]int) []string {
	items = slices.Clone(items)
	rand.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	slices.SortStableFunc(items, func(a, b string) int { return useCounts[a] - useCounts[b] })
	return items
}

// generateInputImage stores a random picture of the size of the input at path, and returns its path.
func generateInputImage(runtime campaign.Runtime, inputDir, path string) (string, error) {
	width, height, err := media.Tools{FFmpeg: runtime.FFmpeg}.GetInputSize(filepath.Join(inputDir, filepath.Base(path)))
	if err != nil {
		return "", err
	}
	picture := media.GeneratePicture(width, height, rand.Uint64())
	generated := filepath.Join(inputDir, campaign.Digest(picture)+".png")
	return generated, renameio.WriteFile(generated, picture, os.FileMode(0o644))
}
