package controller

import (
	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/catalog"
)

// Skip closes a technique. no_gain is a claim about the world, so it needs evidence.
func (c Campaign) Skip(skipped campaign.Skipped) (campaign.State, error) {
	return c.executeCommand(func(state campaign.State) ([]campaign.Event, error) {
		if state.IsInEffect(skipped) {
			return nil, nil
		}
		_, err := campaign.Apply(state, skipped, state.ChangedAt)
		if err == nil && skipped.Classification == "no_gain" {
			err = catalog.CheckNoGain(state, skipped.Technique)
		}
		return []campaign.Event{skipped}, err
	})
}
