package diffusion

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sgl-diffusion-engine/campaign"
	policy "sgl-diffusion-engine/verifier/diffusion"
)

// fakeImages takes an image's width from the length of its name.
type fakeImages struct{ count int }

func (*fakeImages) GetSize(path string) (width, height int, err error) { return len(path), 1, nil }

func (f *fakeImages) Generate(width, _ int) (string, error) {
	f.count++
	return fmt.Sprintf("generated-%d-%d", width, f.count), nil
}

func buildWorkload(traits campaign.ModelTraits, prompts, images []string) campaign.Workload {
	workload := campaign.Workload{Traits: traits}
	for i, prompt := range prompts {
		workload.Requests = append(workload.Requests, campaign.Params{
			"prompt": campaign.JSON(prompt), "image_path": campaign.JSON(images[i : i+1]), "num_inference_steps": campaign.JSON(20), "guidance_scale": campaign.JSON(5),
		})
	}
	return workload
}

func TestUntimedRequestsShareNoPromptOrImageWithScoredOnes(t *testing.T) {
	traits := campaign.ModelTraits{Modality: campaign.ImageToVideo, ShortStepCount: 3}
	listUntimed := func(t require.TestingT, workload campaign.Workload) []campaign.Params {
		plan, err := PlanUntimedRequests(workload, workload.Requests, WarmupOptions{}, &fakeImages{})
		require.NoError(t, err)
		return append(plan.Warmups, plan.Profile)
	}
	// A user may have chosen the very prompts that the warm-ups would use.
	usual := campaign.Workload{Requests: listUntimed(t, buildWorkload(traits, []string{"a", "b"}, []string{"a", "bb"}))}.ListPrompts()
	rapid.Check(t, func(t *rapid.T) {
		prompts := rapid.SliceOfN(rapid.SampledFrom(usual), 5, 5).Draw(t, "prompts")
		images := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "cc", "ddd"}), 5, 5).Draw(t, "images")
		widths := map[string]bool{}
		for _, request := range listUntimed(t, buildWorkload(traits, prompts, images)) {
			assert.NotContains(t, prompts, request.Text("prompt"))
			widths[strings.Split(policy.ListInputImages(request)[0], "-")[1]] = true
		}
		for _, image := range images {
			assert.True(t, widths[strconv.Itoa(len(image))], "each image size is warmed up")
		}
	})
}

func TestTheControlPerturbsGuidanceOnlyWhereThatHasAnEffect(t *testing.T) {
	for traits, expectedGuidance := range map[campaign.ModelTraits]float64{
		{UsesCFG: true}: 5.02, {}: 5, {UsesCFG: true, HasFixedGuidance: true}: 5,
	} {
		requests, perturbsNoise := PlanControl(buildWorkload(traits, []string{"a"}, []string{"a"}))
		assert.InDelta(t, expectedGuidance, requests[0].Number("guidance_scale"), 1e-9)
		assert.Equal(t, expectedGuidance == 5, perturbsNoise)
	}
}

func TestARequestThatLeavesItsSizeToTheModelIsReproducedByGenerate(t *testing.T) {
	config := campaign.LaunchConfig{Runtime: campaign.Runtime{Python: []string{"/venv/bin/python"}}}
	requests := buildWorkload(campaign.ModelTraits{}, []string{"a"}, []string{"inputs/cat.png"}).Requests
	reproduction := Engine{}.BuildReproduction(config, requests, campaign.Activation{})
	assert.Contains(t, reproduction.ListCommands()[0], "generate --config prompt-1.json --output-file-path outputs/prompt-1 --image-path inputs/cat.png")
	assert.JSONEq(t, `{"prompt": "a", "num_inference_steps": 20, "guidance_scale": 5}`, string(reproduction.Files["prompt-1.json"]))

	for _, name := range shapeFields {
		requests[0][name] = campaign.JSON(8)
	}
	assert.Equal(t, []string{"PYTHONPATH=python python " + BenchmarkPath + " --request-manifest requests.jsonl --save-output-dir outputs"},
		Engine{}.BuildReproduction(config, requests, campaign.Activation{}).ListCommands())
}
