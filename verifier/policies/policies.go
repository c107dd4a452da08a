// Package policies maps each kind of workload to its policy.
package policies

import (
	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/verifier"
	"sgl-diffusion-engine/verifier/diffusion"
)

var byKind = map[campaign.WorkloadKind]verifier.Policy{campaign.DiffusionKind: diffusion.Policy{}}

// Get returns the policy of kind, or nil if this release has none.
func Get(kind campaign.WorkloadKind) verifier.Policy { return byKind[kind] }
