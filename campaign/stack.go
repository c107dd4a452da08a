package campaign

import "slices"

// Attempt is one final verification of the stack whose newest layer is Top.
type Attempt struct {
	Number   PromptSetID `json:"number"`
	Top      CandidateID `json:"top"`
	Requests []Params    `json:"requests"`
	Verdict  *Verdict    `json:"verdict,omitempty"`
}

// advanceMergeQueue moves accepted candidates from the queue onto the stack until one needs a merge or a review.
func (s *State) advanceMergeQueue() {
	for ; len(s.MergeQueue) > 0; s.MergeQueue, s.Merging = s.MergeQueue[1:], NoCandidate {
		accepted := &s.Candidates[s.MergeQueue[0]-1]
		merged := s.FindVerdict(s.Merging)
		switch {
		case s.GetVerdict(accepted.ID).Outcome != Verified:
			accepted.LeftOutReason = s.GetVerdict(accepted.ID).Findings.String()
		case accepted.Parent == s.Top:
			s.Top = accepted.ID
		case merged == nil || merged.Outcome == NeedsReview:
			return
		case merged.Outcome == Verified:
			s.Top = s.Merging.GetID()
		default:
			accepted.LeftOutReason = "merged onto the stack, it was " + string(merged.Outcome) + ". " + merged.Findings.String()
		}
	}
}

// removeLayer removes layer from the stack, and queues the candidates above it to be merged again.
func (s *State) removeLayer(layer CandidateID, reason string) {
	layers := s.ListLayers(s.Top)
	i := slices.IndexFunc(layers, func(c Candidate) bool { return c.ID == layer })
	if i < 0 {
		return
	}
	s.Candidates[layers[i].GetAcceptedID()-1].LeftOutReason = reason
	var later []CandidateID
	for _, above := range layers[i+1:] {
		later = append(later, above.GetAcceptedID())
	}
	// The open claim may be based on the removed layer. Claiming again moves its edits to the new stack.
	s.Top, s.MergeQueue, s.Merging, s.Claim = layers[i].Parent, append(later, s.MergeQueue...), NoCandidate, nil
}

// rejectPermanently removes layer and blocks its build key, so that resubmission cannot resample the holdout prompts.
func (s *State) rejectPermanently(layer CandidateID, findings Findings) {
	candidate := s.GetCandidate(layer)
	s.RejectedBuilds[candidate.Build.Key], s.RejectedBuilds[s.GetCandidate(candidate.GetAcceptedID()).Build.Key] = findings, findings
	s.removeLayer(layer, "it failed the final verification. "+findings.String())
}

// GetAttempt returns the newest final verification of the current stack, or nil.
func (s State) GetAttempt() *Attempt {
	for i, attempt := range slices.Backward(s.Attempts) {
		if attempt.Top == s.Top {
			return &s.Attempts[i]
		}
	}
	return nil
}

// GetFinalVerdict returns the verdict of the current stack's final verification, or nil.
func (s State) GetFinalVerdict() *Verdict {
	attempt := s.GetAttempt()
	if attempt == nil || attempt.Verdict == nil {
		return nil
	}
	verdict := s.applyReview(*attempt.Verdict)
	return &verdict
}

// HasPassedFinalVerification reports whether the current stack has passed its final verification.
func (s State) HasPassedFinalVerification() bool {
	verdict := s.GetFinalVerdict()
	return verdict != nil && verdict.Outcome == Verified
}

func (s State) reachesTarget(verdict *Verdict) bool {
	return verdict != nil && verdict.SpeedupLow >= float64(s.SearchConfig.Target)
}

func (s State) isTargetReached() bool {
	return s.HasPassedFinalVerification() && s.reachesTarget(s.GetFinalVerdict()) && s.reachesTarget(s.GetVerdict(s.Top))
}

func (s State) isFinalVerificationDue() bool {
	if s.Top == Base {
		return false
	}
	return s.IsVerificationRequested || !s.HasPassedFinalVerification() && (s.reachesTarget(s.GetVerdict(s.Top)) || s.Certificate != nil || len(s.ListOpenTechniques()) == 0)
}

// NeedsFinalVerification reports whether another final verification could change the result.
func (s State) NeedsFinalVerification() bool {
	return s.Top != Base && !s.Phase.IsFinal() && (!s.HasPassedFinalVerification() || s.reachesTarget(s.GetVerdict(s.Top)))
}

// GetBlockingReview returns the verdict of a merge or a final verification that waits for a review, or nil.
func (s State) GetBlockingReview() *Verdict {
	for _, verdict := range []*Verdict{s.FindVerdict(s.Merging), s.GetFinalVerdict()} {
		if verdict != nil && verdict.Outcome == NeedsReview {
			return verdict
		}
	}
	return nil
}

// GetPendingReview also covers the open claim's newest candidate.
func (s State) GetPendingReview() *Verdict {
	if verdict := s.GetBlockingReview(); verdict != nil {
		return verdict
	}
	if verdict := s.getClaimVerdict(); verdict != nil && verdict.Outcome == NeedsReview {
		return verdict
	}
	return nil
}

// getClaimVerdict returns the verdict of the open claim's newest candidate, or nil.
func (s State) getClaimVerdict() *Verdict {
	if s.Claim == nil || !s.Job.Candidate.IsSet() || s.GetCandidate(s.Job.Candidate.GetID()).Technique != s.Claim.Technique {
		return nil
	}
	return s.FindVerdict(s.Job.Candidate)
}
