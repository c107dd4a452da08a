package progress

import "sgl-diffusion-engine/campaign"

// WorkOrder describes the open claim to the agent.
type WorkOrder struct {
	SchemaVersion int                `json:"schema_version"`
	Technique     campaign.Technique `json:"technique"`
	Epoch         int                `json:"epoch"`
	Worktree      string             `json:"worktree"`
	DeliveryPath  string             `json:"delivery_path"`
	On            string             `json:"on"` // stack or base
	// Inherited is already on in every run of this claim. A delivery need not repeat it, and may override it.
	Inherited campaign.Activation `json:"inherited_activation,omitzero"`
	// Conflicts lists the paths that both an earlier claim's edits and the stack changed. Text files hold conflict markers.
	Conflicts []string `json:"conflicts,omitempty"`
	// SavedFiles lists the agent's files that could not be merged, until the agent removes them from scratch/conflicts/.
	SavedFiles []campaign.SavedFile `json:"saved_files,omitempty"`
	Rules      []string             `json:"rules,omitempty"`
}

var workOrderRules = []string{
	"Edit SGLang in the worktree, or set an activation in DELIVERY.json, or both. Fill in its hypothesis.",
	"Set its method to the catalog's name for the idea, if it has one, so that `work` lists it as tried.",
	"The controller takes all measurements. Do not report timings or hashes, and do not commit.",
	"The model, prompts, seed, shape, steps, guidance, output encoding and devices are frozen. Do not modify the benchmark or the timers.",
	"The change must also work on the holdout prompts and seeds, and must not persist results between runs.",
	"Run your own commands through exec, and keep your own files in scratch/.",
}

// BuildWorkOrder returns the open claim's work order without the paths, which change if the campaign moves. It is nil without a claim.
func BuildWorkOrder(state campaign.State) *WorkOrder {
	claim := state.Claim
	if claim == nil {
		return nil
	}
	order := &WorkOrder{
		SchemaVersion: campaign.SchemaVersion, Technique: claim.Technique, Epoch: state.Epoch, On: "stack", Rules: workOrderRules,
		Inherited: state.GetCandidate(claim.Parent).Build.Activation,
	}
	if claim.Parent != state.Top {
		order.On = "base"
	}
	if carried := state.LaunchConfig.Carried; carried != nil && state.Epoch == 1 && len(state.Candidates) == 0 {
		order.Conflicts = carried.Conflicts
	}
	return order
}
