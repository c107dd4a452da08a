package progress

import (
	"slices"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/catalog"
)

// Position has the status and the legal next commands that end every response.
type Position struct {
	Status  campaign.Status `json:"status"`
	Epoch   int             `json:"epoch"`
	Current string          `json:"current"`
	// Next names the open work order's delivery by campaign.DeliveryFile alone, since the campaign's directory may move.
	Next      [][]string `json:"next"`
	WorkOrder *WorkOrder `json:"order"`
	// ListUntried is nil until the campaign has ended.
	NeverTried []string `json:"never_tried"`
}

// BuildPosition returns the position of state, with the technique of the largest ceiling first in Next.
func BuildPosition(state campaign.State) Position {
	position := Position{Status: state.GetStatus(), Epoch: state.Epoch, Current: DescribeActivity(state), WorkOrder: BuildWorkOrder(state)}
	open := state.ListOpenTechniques()
	var ruledOut []campaign.Technique
	if state.GetStatus() == campaign.AwaitingAgent {
		methods := catalog.RankMethods(state)
		open = methods.SortTechniques(open)
		ruledOut = slices.DeleteFunc(slices.Clone(open), func(technique campaign.Technique) bool { return methods.FindBest(technique) != nil })
	}
	position.Next = state.ListNextCommands(campaign.DeliveryFile, open, ruledOut)
	if state.Phase.IsFinal() {
		position.NeverTried = catalog.RankMethods(state).ListUntried()
	}
	return position
}

// CachedSummary is the output of work and progress. It is cached, so that their latency does not grow with the campaign.
type CachedSummary struct {
	Seq          int          `json:"seq"`
	Position     Position     `json:"position"`
	Progress     Progress     `json:"progress"`
	WorkSummary  *WorkSummary `json:"brief"`
	IsBusy       bool         `json:"busy"`
	HasActiveRun bool         `json:"in_flight"`
	IsReviewDue  bool         `json:"review_due"`
}

// BuildCachedSummary summarizes state. exact is the certificate that a lossless campaign would have.
func BuildCachedSummary(state campaign.State, exact campaign.Certificate) CachedSummary {
	current := BuildProgress(state)
	summary := buildWorkSummary(state, current, exact)
	current.Ceiling = summary.Exact
	return CachedSummary{state.Seq, BuildPosition(state), current, summary, state.IsBusy(), state.GetActiveRun() != nil, state.GetPendingReview() != nil}
}
