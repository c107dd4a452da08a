// Package shim supervises a block of runs and seals their evidence. It knows no engine.
//
// A shim is a detached process, so it outlives the daemon that started it.
package shim

import (
	"time"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/verifier"
)

// Spec is all that a shim needs to execute one run.
type Spec struct {
	Run      campaign.Run          `json:"run"`
	Config   campaign.LaunchConfig `json:"config"`
	Criteria verifier.RunCriteria  `json:"criteria"`
	Checkout string                `json:"checkout"`
	// Repository is the campaign's clone, whose locked commit shows which words are public.
	Repository     string            `json:"repository"`
	Requests       []campaign.Params `json:"requests"`
	MinWarmupSteps int               `json:"min_warmup_steps"`

	// These are nil where there is no such run yet. Reference is what this run is checked against.
	// In a final verification only its outputs are not: those come from the other run of the block.
	Baseline  *campaign.Run `json:"baseline"`
	Reference *campaign.Run `json:"reference"`
	Control   *campaign.Run `json:"control"`

	// PartnerRun names the other run of the block, or this one if it is alone.
	PartnerRun string `json:"partner_run"`
	// ChangedPaths differ from the locked commit.
	ChangedPaths []string `json:"changed_paths"`
	// A file outside the tree that changed after SettledAt is not part of the machine that the baseline ran on.
	SettledAt      time.Time     `json:"settled_at"`
	RequestTimeout time.Duration `json:"request_timeout"`
}
