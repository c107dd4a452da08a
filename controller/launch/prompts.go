package launch

import (
	"math"
	"slices"

	"sgl-diffusion-engine/campaign"
)

func (b *configBuilder) readPromptFiles() (err error) {
	b.HoldoutPrompts = b.request.HoldoutPrompts.Prompts
	if file := b.request.HoldoutPrompts.File; file != "" {
		if b.HoldoutPrompts, err = b.inputs.ReadPrompts(file, math.MaxInt); err != nil {
			return err
		}
	}
	if b.request.Prompts == "" {
		return nil
	}
	b.prompts, err = b.inputs.ReadPrompts(b.request.Prompts, math.MaxInt)
	if err == nil && len(b.prompts) != campaign.PromptCount {
		return campaign.BadInput("%s must hold exactly five non-empty prompts, and it holds %d", b.request.Prompts, len(b.prompts))
	}
	return err
}

func (b *configBuilder) checkHoldoutPrompts() error {
	given := b.request.HoldoutPrompts.File != "" || len(b.HoldoutPrompts) > 0
	b.HoldoutPrompts = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(b.HoldoutPrompts))), func(prompt string) bool {
		return prompt == "" || slices.Contains(b.Workload.ListPrompts(), prompt)
	})
	if given && len(b.HoldoutPrompts) < campaign.HoldoutPromptCount {
		return campaign.BadInput("the holdout prompts must be three or more that are not benchmark prompts, and there are %d", len(b.HoldoutPrompts))
	}
	return nil
}
