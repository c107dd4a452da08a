package controller

import (
	"errors"
	"os"
	"path/filepath"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/process"
	"sgl-diffusion-engine/controller/workspace"
	"sgl-diffusion-engine/progress"
	"sgl-diffusion-engine/worktree"
)

// Claim issues the work order for a technique, on the stack or on the locked commit.
func (c Campaign) Claim(technique campaign.Technique, onBase bool) (state campaign.State, order *progress.WorkOrder, err error) {
	state, err = c.executeCommand(func(state campaign.State) (events []campaign.Event, err error) {
		claim := campaign.Claimed{Technique: technique, Parent: state.Top}
		if onBase {
			claim.Parent = campaign.Base
		}
		if err := state.CheckClaim(technique); err != nil {
			return nil, err
		}
		next := state
		if state.Claim == nil || *state.Claim != claim.Claim {
			if next, err = campaign.Apply(state, claim, state.ChangedAt); err != nil {
				return nil, err
			}
			events = append(events, claim)
		}
		order = c.DescribeClaim(next)
		return events, c.prepareWorktree(state, claim.Parent, order)
	})
	return state, order, err
}

func (c Campaign) prepareWorktree(state campaign.State, parent campaign.CandidateID, order *progress.WorkOrder) (err error) {
	if err := c.RelinkWorktrees(); err != nil {
		return err
	}
	kept := state.Worktrees[order.Technique]
	from := state.GetCandidate(kept.On)
	isInStack := kept.Delivered && from.Submitted && state.GetVerdict(from.ID).Outcome.IsPassing()
	if kept.Delivered && !isInStack {
		from = state.GetCandidate(from.Parent) // its acceptance was overturned, so its edits come back as any rejection's do
	}
	conflicts, err := c.GetRepository().UpdateWorktree(order.Worktree, from.Build.Commit, state.GetCandidate(parent).Build.Commit, process.CrashPoint)
	order.Conflicts = append(conflicts, order.Conflicts...)
	if err != nil {
		return err
	}
	order.SavedFiles = worktree.ListSavedFiles(order.Worktree)
	written, err := os.ReadFile(order.DeliveryPath)
	delivery, _ := campaign.ParseDelivery(written)
	if err != nil || isInStack && campaign.DigestValues(delivery) == campaign.DigestValues(from.Delivery) {
		if err := workspace.WriteJSON(order.DeliveryPath, campaign.NewDelivery()); err != nil {
			return err
		}
	}
	return errors.Join(
		os.MkdirAll(filepath.Join(order.Worktree, campaign.ScratchDir), 0o755),
		workspace.WriteJSON(filepath.Join(order.Worktree, campaign.WorkOrderFile), order))
}
