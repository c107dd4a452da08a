// Package engines lists the implementations of engine.Engine.
package engines

import (
	"errors"
	"maps"
	"slices"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/engine"
	"sgl-diffusion-engine/controller/engine/diffusion"
	"sgl-diffusion-engine/controller/shell"
)

var byKind = map[campaign.WorkloadKind]engine.Engine{campaign.DiffusionKind: diffusion.Engine{}}

// Get returns the engine of kind, or nil if this release has none.
func Get(kind campaign.WorkloadKind) engine.Engine { return byKind[kind] }

// RecognizeCommand returns the kind of the first engine that accepts command, or every engine's reason for refusing it.
func RecognizeCommand(command shell.Command) (campaign.WorkloadKind, shell.Command, error) {
	var refusals error
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		recognized, err := byKind[kind].RecognizeCommand(command)
		if err == nil {
			return kind, recognized, nil
		}
		refusals = errors.Join(refusals, err)
	}
	return "", command, refusals
}
