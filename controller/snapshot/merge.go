package snapshot

import (
	"fmt"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/workspace"
)

// MergeOntoStack merges an accepted candidate onto the stack, three-way, and returns Merged or MergeFailed.
func MergeOntoStack(home workspace.Workspace, state campaign.State, id campaign.CandidateID) (campaign.Event, error) {
	accepted, top := state.GetCandidate(id), state.GetCandidate(state.Top)
	snapshot, conflicts, err := home.GetRepository().Merge(home.GetIdleCheckoutDir(), top.Build.Commit, accepted.Build.Commit, "Merge of "+accepted.ID.String())
	if err != nil {
		return nil, err
	}
	if len(conflicts) > 0 {
		return campaign.MergeFailed{Reason: fmt.Sprintf("it conflicts with the stack in %s. Claim %s on the stack and make the change there.",
			strings.Join(conflicts, ", "), accepted.Technique)}, nil
	}
	ownArtifacts := slices.DeleteFunc(slices.Clone(accepted.Build.Artifacts), func(sealed campaign.SealedArtifact) bool {
		return !slices.Contains(accepted.Delivery.Artifacts, sealed.Artifact)
	})
	candidate := campaign.Candidate{
		ID: state.GetNextCandidateID(), Technique: accepted.Technique, Parent: top.ID, Merges: accepted.ID.Ref(), Delivery: accepted.Delivery, Build: top.Build.With(accepted.Delivery, ownArtifacts),
	}
	change, err := Inspect(home, state, &candidate, snapshot)
	if err != nil {
		return nil, err
	}
	if candidate.Build.Key == top.Build.Key {
		return campaign.MergeFailed{Reason: "the stack already holds this change"}, nil
	}
	err = Seal(home, state, &candidate, change.Change)
	return campaign.Merged{Candidate: candidate}, err
}
