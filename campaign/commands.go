package campaign

import "slices"

// checkIdle returns an error while the controller is busy or held.
func (s State) checkIdle() error {
	if s.Hold != nil && !s.IsBusy() {
		return Illegal("the campaign is %s: %s", s.Hold.Status, s.Hold.Cause)
	}
	if s.IsBusy() {
		return Illegal("the campaign is %s; wait for it, or cancel", s.GetStatus())
	}
	return nil
}

func (s State) checkAgentTurn() error {
	if s.Phase.IsFinal() {
		return Illegal("the campaign has ended as %s", s.Phase)
	}
	if verdict := s.GetBlockingReview(); verdict != nil {
		return Illegal("the stack waits for your review of %s", verdict.Run)
	}
	return s.checkIdle()
}

// CheckClaim returns an error if technique cannot be claimed now.
func (s State) CheckClaim(technique Technique) error {
	if err := s.checkAgentTurn(); err != nil {
		return err
	}
	if status := s.GetTechniqueStatus(technique); status.ClosedReason == exhausted || status.ClosedReason == excluded {
		return Illegal("%s is closed: %s", technique, status.Reason)
	}
	return nil
}

// CheckOpenClaim returns an error unless a claim is open and the controller is idle.
func (s State) CheckOpenClaim() error {
	if err := s.checkAgentTurn(); err != nil {
		return err
	}
	if s.Claim == nil {
		return Illegal("no work order is open; claim a technique first, which also restores its worktree")
	}
	return nil
}

// ListNextCommands lists the commands that make sense now, the most useful first, given the open techniques in that order.
// An open technique that is in ruledOut is offered for skip and not for claim. Words in angle brackets are the agent's to fill.
func (s State) ListNextCommands(deliveryPath string, open, ruledOut []Technique) (next [][]string) {
	if s.IsBusy() {
		return [][]string{{"wait"}, {"cancel"}}
	}
	if s.Hold != nil {
		if s.IsOverBudget() && !s.Hold.IsRequested {
			return [][]string{{"amend", "--gpu-hours", "<hours that the user allows>"}, {"cancel"}}
		}
		if s.Measuring.IsSet() {
			return [][]string{{"resume"}, {"logs"}, {"cancel"}}
		}
		return [][]string{{"resume"}, {"logs"}}
	}
	if verdict := s.GetPendingReview(); verdict != nil {
		for _, result := range []string{"--pass", "--fail"} {
			next = append(next, []string{"review", "--run", verdict.Run, result, "--note", "<what you saw>"})
		}
		return next
	}
	if s.Claim != nil {
		measure, submit := []string{"measure"}, []string{"submit", "--delivery", deliveryPath}
		if verdict := s.getClaimVerdict(); verdict != nil && verdict.Outcome == Verified {
			return [][]string{submit, measure}
		}
		return [][]string{measure, submit, buildSkipCommand(s.Claim.Technique)}
	}
	if !s.Phase.IsFinal() {
		next = listTechniqueCommands(open, ruledOut)
	}
	if s.Top != Base {
		next = append(next, []string{"export", "--out", "<directory>"})
	}
	if s.Top != Base || s.Phase.IsFinal() {
		next = append(next, []string{"report"})
	}
	if s.Phase.IsFinal() {
		next = append(next, []string{"audit"})
	}
	return next
}

// listTechniqueCommands returns a claim for each usable technique, then a skip for each one in ruledOut, or else for the last.
func listTechniqueCommands(open, ruledOut []Technique) [][]string {
	var claims, skips [][]string
	for _, technique := range open {
		if slices.Contains(ruledOut, technique) {
			skips = append(skips, []string{
				"skip", "--technique", string(technique), "--classification", "unsupported", "--reason", "every catalog method is ruled out for this campaign",
			})
		} else {
			claims = append(claims, []string{"claim", "--technique", string(technique)})
		}
	}
	if len(skips) == 0 && len(open) > 0 {
		skips = append(skips, buildSkipCommand(open[len(open)-1]))
	}
	return append(claims, skips...)
}

func buildSkipCommand(technique Technique) []string {
	return []string{"skip", "--technique", string(technique), "--classification", "<unsupported|no_gain|blocked>", "--reason", "<why>"}
}

// IsInEffect reports whether the event is already in effect, so that a command which is repeated can simply succeed.
func (s State) IsInEffect(event Event) bool {
	switch event := event.(type) {
	case Reviewed:
		review, done := s.Reviews[event.Run]
		return done && review == event.Review
	case Skipped:
		skip, done := s.Skips[event.Technique]
		return done && skip == event.Skip
	case Dropped:
		return s.Job == Job{Command: "drop", Run: event.Run}
	case VerificationRequested:
		return s.IsVerificationRequested && s.Job.Out == event.Out
	case Cancelled:
		return s.GetActiveRun() != nil && !slices.Contains(workingStatuses, s.GetStatus())
	case ProfileRequested:
		return s.Job.Command == "profile" && s.ToProfile.IsSet()
	case PauseRequested:
		return s.Phase.IsFinal() || s.Hold != nil && s.Hold.IsRequested
	case Resumed:
		return s.Hold == nil
	}
	return false
}
