package diffusion

import (
	"cmp"
	"errors"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/engine"
	"sgl-diffusion-engine/evidence"
	policy "sgl-diffusion-engine/verifier/diffusion"
)

// findTokenLimit returns the text length that the settings name, or else the most common one.
func findTokenLimit(settings campaign.Params) int {
	return cmp.Or(max(0, int(settings.Number("sampling.max_sequence_length"))), 512)
}

// drawChecks returns the untimed requests. Most repeat a prompt with one other value, which exposes a cache whose key
// lacks that value. They are as short as warm-ups, but for one that reaches the late steps at another shape.
func (d holdoutDrawer) drawChecks(options WarmupOptions, tokenLimit int, images Images) (trials []engine.Trial, err error) {
	traits := d.config.Workload.Traits
	shortStepCount, warmupStepCount := options.chooseStepCounts(traits)
	add := func(kind evidence.CheckKind, request campaign.Params, stepCount int) {
		trial := newTrial(engine.Unscored, len(trials), limitStepCount(request, stepCount))
		trial.Check = kind
		trials = append(trials, trial)
	}

	// A word of these prompts has about 1.5 tokens. The ending starts before half of the limit, so that it also lies
	// within a text encoder of half the length.
	composePart := func() string { return composePrompt(d.random, traits.Modality, tokenLimit*3/10) }
	start := composePart() + ". "
	long := d.fillTemplate(0, start+composePart())
	add(evidence.LongPrompt, long, warmupStepCount)
	add(evidence.RepeatedRequest, long, warmupStepCount)
	add(evidence.RepeatedRequest, long, warmupStepCount)
	add(evidence.ChangedEnding, withValue(long, "prompt", start+composePart()), warmupStepCount)

	request := d.fillTemplate(0, composePrompt(d.random, traits.Modality, 1)+", "+expandSymbol(d.random, "non_ascii"))
	add(evidence.NonASCIIPrompt, request, shortStepCount)
	request = withValue(request, "seed", int(request.Number("seed"))+1)
	add(evidence.OtherSeed, request, shortStepCount)
	if scale := request.Number("guidance_scale"); scale > 1 && !traits.HasFixedGuidance {
		add(evidence.OtherGuidance, withValue(request, "guidance_scale", scale*(1.5+d.random.Float64())), shortStepCount)
	}
	// Video models take 4n+1 or 8n+1 frames.
	if frameCount := int(request.Number("num_frames")); frameCount > 1 {
		add(evidence.OtherShape, withValue(request, "num_frames", moveByMultiple(frameCount, 8, 1)), shortStepCount)
	}
	count := 1 + d.random.IntN(4)
	narrower, widthErr := resize(request, images, func(width, height int) (int, int) { return moveByMultiple(width, sizeMultiple, count), height })
	lower, heightErr := resize(request, images, func(width, height int) (int, int) { return width, moveByMultiple(height, sizeMultiple, count) })
	// It has the token count of narrower.
	transposed, transposeErr := resize(request, images, func(width, height int) (int, int) { return height, moveByMultiple(width, sizeMultiple, count) })
	add(evidence.OtherShape, narrower, shortStepCount)
	add(evidence.OtherShape, transposed, 0)
	if campaign.DigestValues(lower) != campaign.DigestValues(transposed) {
		add(evidence.OtherShape, lower, shortStepCount)
	}
	add(evidence.FrozenShapeAgain, request, shortStepCount)
	return trials, errors.Join(widthErr, heightErr, transposeErr)
}

func withValue(request campaign.Params, name string, value any) campaign.Params {
	return campaign.Overlay(request, campaign.Params{name: campaign.JSON(value)})
}

// sizeMultiple is divisible by the patch and VAE strides of nearly every model. The baseline's refusal of a size voids its check.
const sizeMultiple = 32

// moveByMultiple lowers size by count multiples, but by at most half, since a smaller size fits in memory wherever the
// frozen one does. It raises a size that is too small for that.
func moveByMultiple(size, multiple, count int) int {
	if size <= 2*multiple {
		return size + multiple*(1+count%2)
	}
	return size - multiple*min(count, size/multiple/2)
}

// resize changes the request's size and that of its input images, from which a model may derive the size.
func resize(request campaign.Params, images Images, change func(width, height int) (int, int)) (campaign.Params, error) {
	if request.Has("width") || !request.Has(policy.ImageField) {
		const commonSize = 768
		width, height := change(cmp.Or(int(request.Number("width")), commonSize), cmp.Or(int(request.Number("height")), commonSize))
		request = withValue(withValue(request, "width", width), "height", height)
	}
	return policy.ReplaceInputImages(request, func(path string) (string, error) {
		width, height, err := images.GetSize(path)
		if err != nil {
			return "", err
		}
		return images.Generate(change(width, height))
	})
}
