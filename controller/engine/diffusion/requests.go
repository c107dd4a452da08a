package diffusion

import (
	"fmt"
	"slices"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/catalog/switches"
	"sgl-diffusion-engine/controller/engine"
	policy "sgl-diffusion-engine/verifier/diffusion"
)

// controlFactor moves a value by about one bfloat16 rounding step; 1.001 can round away to nothing.
const controlFactor = 1.004

// noiseFactorVariable names a file. Once that exists, the workload scales its initial noise by the number in it.
const noiseFactorVariable = "SGL_DIFFUSION_NOISE_FACTOR_FILE"

// WarmupOptions say what a build needs from its untimed requests.
type WarmupOptions struct {
	// FullLength is set for a build whose work differs between steps: the last warm-up and the profile run every step.
	FullLength bool
	// FrozenStepCount is set for a build that may fail on a shorter request: every request runs every step.
	FrozenStepCount bool
	// MinStepCount is what a delivery asked for.
	MinStepCount int
}

// Images stands in for input images, so that an untimed request shares none with a scored one.
type Images interface {
	// GetSize returns the size at which SGLang loads an image.
	GetSize(path string) (width, height int, err error)
	// Generate returns the path of a new picture. Its n-th call gives the same picture in every run.
	Generate(width, height int) (path string, err error)
}

// UntimedRequests are the requests of a run that are not scored.
type UntimedRequests struct {
	// Described is the request whose resolved settings the run records.
	Described campaign.Params
	Warmups   []campaign.Params
	// Profile writes a trace of every stage.
	Profile campaign.Params
}

// PlanUntimedRequests returns requests that reach the code paths of scored, and share no prompt and no image with it.
//
// The first two warm-ups differ in the length of their prompts, so that what is compiled per text length is compiled
// before the clock counts. Each further kind of scored request, by image size or sampling values, gets one more.
func PlanUntimedRequests(workload campaign.Workload, scored []campaign.Params, options WarmupOptions, images Images) (plan UntimedRequests, err error) {
	kinds, err := listRequestKinds(scored, images)
	if err != nil {
		return plan, err
	}
	traits := workload.Traits
	firstStepCount, lastStepCount := options.chooseStepCounts(traits)
	prompts := newPromptSequence(traits.Modality, append(campaign.Workload{Requests: scored}.ListPrompts(), workload.ListPrompts()...))
	derive := func(request campaign.Params, stepCount int) campaign.Params {
		derived := limitStepCount(withValue(request, "prompt", prompts.next()), stepCount)
		if err == nil {
			derived, err = policy.ReplaceInputImages(derived, func(path string) (string, error) {
				width, height, err := images.GetSize(path)
				if err != nil {
					return "", err
				}
				return images.Generate(width, height)
			})
		}
		return derived
	}
	plan.Warmups = append(plan.Warmups, derive(kinds[0], firstStepCount))
	for _, kind := range kinds {
		plan.Warmups = append(plan.Warmups, derive(kind, lastStepCount))
	}
	plan.Described = derive(workload.Requests[0], 0)
	plan.Described["prompt"] = campaign.JSON(describedPrompt)
	plan.Profile = campaign.Overlay(derive(kinds[0], lastStepCount), campaign.Params{
		"profile": campaign.JSON(true), "profile_all_stages": campaign.JSON(true), "num_profiled_timesteps": campaign.JSON(-1),
	})
	return plan, err
}

// limitStepCount returns request with at most stepCount steps. 0 is no limit.
func limitStepCount(request campaign.Params, stepCount int) campaign.Params {
	if stepCount > 0 && stepCount < int(request.Number("num_inference_steps")) {
		return withValue(request, "num_inference_steps", stepCount)
	}
	return request
}

// describedPrompt is never generated from. Runs compare their resolved settings, so it has to stay as it is.
const describedPrompt = "Fog over a lake"

// chooseStepCounts returns the step counts of the first and of the later warm-ups. 0 stands for the frozen count.
func (o WarmupOptions) chooseStepCounts(traits campaign.ModelTraits) (first, later int) {
	switch {
	case o.FrozenStepCount || traits.ShortStepCount == 0:
		return 0, 0
	case o.FullLength:
		return traits.ShortStepCount, 0
	}
	return traits.ShortStepCount, max(traits.ShortStepCount, o.MinStepCount)
}

// listRequestKinds returns one request for each combination of sampling values and image sizes.
func listRequestKinds(requests []campaign.Params, images Images) (kinds []campaign.Params, err error) {
	var signatures []string
	for _, request := range requests {
		values, err := policy.ReplaceInputImages(request, func(path string) (string, error) {
			width, height, err := images.GetSize(path)
			return fmt.Sprint(width, "x", height), err
		})
		if err != nil {
			return nil, err
		}
		for _, name := range []string{"prompt", "seed"} {
			delete(values, name)
		}
		if signature := campaign.DigestValues(values); !slices.Contains(signatures, signature) {
			signatures, kinds = append(signatures, signature), append(kinds, request)
		}
	}
	return kinds, nil
}

// PlanControl returns the control's scored requests, with each guidance value above 1 multiplied by controlFactor.
// For a model that has no such value, or refuses another, they are unchanged and the run must perturb the noise.
func PlanControl(workload campaign.Workload) (requests []campaign.Params, perturbsNoise bool) {
	requests = slices.Clone(workload.Requests)
	if traits := workload.Traits; !traits.UsesCFG || traits.HasFixedGuidance {
		return requests, true
	}
	for i, request := range workload.Requests {
		for _, name := range guidanceFields {
			if value := request.Number(name); value > 1 {
				requests[i] = campaign.Overlay(requests[i], campaign.Params{name: campaign.JSON(value * controlFactor)})
			}
		}
	}
	return requests, false
}

// chooseWarmupOptions gives a full-length warm-up to every build that approximates, since caches and sparse attention
// start in a late step.
func chooseWarmupOptions(spec engine.SessionSpec) WarmupOptions {
	activation := spec.Criteria.BaselineActivation.With(spec.Criteria.Build.Activation)
	hasLossySwitch := slices.ContainsFunc(switches.ListEnabled(activation, nil), func(feature switches.Switch) bool { return feature.Approximate })
	return WarmupOptions{
		FullLength:      hasLossySwitch || policy.Policy{}.IsApproximate(spec.Criteria),
		FrozenStepCount: switches.RequiresFrozenStepCount(switches.Configuration{Activation: activation}),
		MinStepCount:    spec.MinWarmupSteps,
	}
}
