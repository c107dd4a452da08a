package diffusion

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sgl-diffusion-engine/campaign"
)

var modalities = []campaign.Modality{campaign.TextToVideo, campaign.TextToImage, campaign.ImageToVideo, campaign.ImageToImage}

func TestComposedPromptsAreCompleteAndRarelyRepeat(t *testing.T) {
	const promptCount, minWordCount = 1000, 20
	random := rand.New(rand.NewPCG(1, 2))
	for _, modality := range modalities {
		prompts := map[string]bool{}
		for range promptCount {
			prompt := composePrompt(random, modality, minWordCount)
			require.NotContains(t, prompt, "{")
			require.GreaterOrEqual(t, len(strings.Fields(prompt)), minWordCount)
			prompts[prompt] = true
		}
		assert.Greater(t, len(prompts), promptCount*99/100, modality)
	}
}

func TestChecksVaryOneValueEach(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		template := campaign.Params{"num_inference_steps": campaign.JSON(20), "guidance_scale": campaign.JSON(4)}
		for _, name := range []string{"width", "height", "num_frames"} {
			template[name] = campaign.JSON(rapid.IntRange(2, 2048).Draw(t, name))
		}
		drawer := holdoutDrawer{random: rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), templates: []campaign.Params{template}}
		drawer.config.Workload.Traits = campaign.ModelTraits{Modality: rapid.SampledFrom(modalities).Draw(t, "modality"), ShortStepCount: 3}
		trials, err := drawer.drawChecks(WarmupOptions{}, 512, &fakeImages{})
		require.NoError(t, err)
		listChanges := func(first, second int) (names []string) {
			for name, value := range campaign.Sorted(trials[second].Request) {
				if string(value) != string(trials[first].Request[name]) {
					names = append(names, name)
				}
			}
			return names
		}
		assert.Empty(t, listChanges(0, 2))
		assert.Equal(t, []string{"prompt"}, listChanges(2, 3))
		assert.Equal(t, strings.Fields(trials[2].Request.Text("prompt"))[:150], strings.Fields(trials[3].Request.Text("prompt"))[:150])
		assert.Regexp(t, `\p{Han}`, trials[4].Request.Text("prompt"))
		assert.Equal(t, [][]string{{"seed"}, {"guidance_scale"}, {"num_frames"}, {"width"}}, [][]string{listChanges(4, 5), listChanges(5, 6), listChanges(5, 7), listChanges(5, 8)})
		narrower, transposed := trials[8].Request, trials[9].Request
		assert.Equal(t, narrower["width"], transposed["height"])
		assert.Equal(t, 20, trials[9].StepCount)
		assert.Empty(t, listChanges(5, len(trials)-1))
		for _, trial := range trials {
			assert.Positive(t, min(trial.Request.Number("width"), trial.Request.Number("height"), trial.Request.Number("num_frames")))
		}
	})
}
