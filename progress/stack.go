package progress

import (
	"fmt"
	"slices"

	"sgl-diffusion-engine/campaign"
)

// Stack lists the accepted candidates that are integrated, and those that are left out.
type Stack struct {
	campaign.StackResult
	HasPassedFinalVerification bool     `json:"passed_clean_room"`
	Members                    []Member `json:"members"`
	LeftOut                    []Member `json:"left_out"`
}

// Member is one accepted candidate.
type Member struct {
	Technique    campaign.Technique `json:"technique"`
	Run          string             `json:"run"`
	Hypothesis   string             `json:"hypothesis"`
	Gain         float64            `json:"gain"` // over the layer below it, or over its parent if it is left out
	QualityClass campaign.Class     `json:"quality_class"`
	Review       string             `json:"same_agent_review,omitempty"`
	Reason       string             `json:"reason,omitempty"` // why it is left out
	// AwaitsMerge marks a left-out candidate that may still join the stack. Reason names the command that continues its merge.
	AwaitsMerge bool `json:"awaits_merge,omitempty"`
}

// BuildStack lists a campaign's accepted candidates, oldest first.
func BuildStack(state campaign.State) Stack {
	buildMember := func(accepted campaign.Candidate) Member {
		verdict := accepted.Verdict
		return Member{
			Technique: accepted.Technique, Run: verdict.Run, Hypothesis: accepted.Delivery.Hypothesis, Gain: verdict.Gain,
			QualityClass: verdict.QualityClass, Review: state.Reviews[verdict.Run].Note, Reason: accepted.LeftOutReason,
		}
	}
	stack := Stack{StackResult: state.GetStackResult(), HasPassedFinalVerification: state.HasPassedFinalVerification(), Members: []Member{}, LeftOut: []Member{}}
	for _, layer := range state.ListLayers(state.Top) {
		member := buildMember(state.GetCandidate(layer.GetAcceptedID()))
		// A merged layer was measured again, on another parent than that of the accepted candidate.
		member.Gain = GetDisplayedVerdict(state, layer.ID).Gain
		stack.Members = append(stack.Members, member)
	}
	if len(stack.Members) == 1 {
		stack.Members[0].QualityClass = stack.QualityClass
	}
	for _, candidate := range state.Candidates {
		if candidate.LeftOutReason != "" && !slices.Contains(state.MergeQueue, candidate.ID) {
			stack.LeftOut = append(stack.LeftOut, buildMember(candidate))
		}
	}
	for index, id := range state.MergeQueue {
		queued := buildMember(state.GetCandidate(id))
		queued.AwaitsMerge, queued.Reason = true, explainPendingMerge(state, index)
		stack.LeftOut = append(stack.LeftOut, queued)
	}
	return stack
}

// ListPendingMerges returns the left-out candidates that may still join the stack.
func (s Stack) ListPendingMerges() []Member {
	return slices.DeleteFunc(slices.Clone(s.LeftOut), func(member Member) bool { return !member.AwaitsMerge })
}

// explainPendingMerge says what the candidate at queueIndex waits for, and which command continues its merge.
func explainPendingMerge(state campaign.State, queueIndex int) string {
	review := state.GetBlockingReview()
	switch {
	case state.Hold != nil && !state.IsBusy():
		command := "resume"
		if state.IsOverBudget() && !state.Hold.IsRequested {
			command = "amend --gpu-hours HOURS"
		}
		return fmt.Sprintf("its merge is pending while the campaign is %s; run: %s", state.GetStatus(), command)
	case review == nil || state.IsBusy():
		return "its merge onto the stack is pending; run: wait"
	case queueIndex == 0 && state.Merging.IsSet():
		return fmt.Sprintf("its merge needs a review; run: review --run %s --pass (or --fail) --note TEXT", review.Run)
	}
	return fmt.Sprintf("its merge is queued behind a review; run: review --run %s --pass (or --fail) --note TEXT", review.Run)
}
