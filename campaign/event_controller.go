package campaign

// Launched opens a campaign.
type Launched struct {
	LaunchConfig LaunchConfig `json:"charter"`
	SearchConfig SearchConfig `json:"terms"`
}

func (e Launched) apply(s *State) error {
	if s.Phase != New {
		return Illegal("the campaign is already launched")
	}
	s.LaunchConfig, s.SearchConfig, s.Job = e.LaunchConfig, e.SearchConfig, Job{Command: "launch"}
	if carried := e.LaunchConfig.Carried; carried != nil {
		s.Epoch, s.Claim = 1, &Claim{Technique: carried.Technique}
	}
	return nil
}

// Baselined records the summary of the baseline and control runs.
type Baselined struct {
	Baseline
	Observed Observed `json:"observed,omitzero"`
}

func (e Baselined) apply(s *State) error {
	s.Baseline, s.Observed, s.LaunchConfig.Sheet = &e.Baseline, e.Observed, s.LaunchConfig.Sheet.Or(e.Sheet)
	return nil
}

// Judged gives a candidate its verdict, or a new one after an amendment.
type Judged struct {
	Candidate      CandidateID `json:"candidate"`
	Verdict        Verdict     `json:"verdict"`
	IsReevaluation bool        `json:"again,omitempty"`
}

func (e Judged) apply(s *State) error {
	candidate := &s.Candidates[e.Candidate-1]
	if e.IsReevaluation && candidate.Submitted && !s.GetVerdict(e.Candidate).Outcome.IsPassing() && e.Verdict.Outcome.IsPassing() {
		// It is not in the stack, and the agent has to submit it again to put it there.
		candidate.Submitted = false
	}
	candidate.Verdict = &e.Verdict
	verdict := s.GetVerdict(e.Candidate)
	if e.IsReevaluation {
		if !verdict.Outcome.IsPassing() {
			s.removeLayer(e.Candidate, "the amended limits reject it. "+verdict.Findings.String())
		}
		return nil
	}
	if s.Measuring != e.Candidate.Ref() {
		return nil
	}
	s.Measuring = NoCandidate
	if candidate.Profiled && verdict.OutputsPass() {
		s.ToProfile = e.Candidate.Ref()
	}
	if candidate.Submitted && verdict.Outcome != NeedsReview && !verdict.Findings.Has(InvalidDelivery) {
		s.Claim = nil
	}
	if candidate.Submitted && verdict.Outcome == Verified {
		s.MergeQueue = append(s.MergeQueue, e.Candidate)
		s.Worktrees[candidate.Technique] = Worktree{On: e.Candidate, Delivered: true}
	}
	if candidate.Submitted && verdict.Outcome == NeedsReview {
		// The review does not complete the submission: the agent submits once more.
		candidate.Submitted = false
	}
	s.closeClaimIfTechniqueClosed()
	return nil
}

func (s *State) closeClaimIfTechniqueClosed() {
	if s.Claim != nil && s.GetTechniqueStatus(s.Claim.Technique).ClosedReason != "" {
		s.Claim = nil
	}
}

// Merged adds the merge of the queue's first candidate as a new candidate.
type Merged struct {
	Candidate Candidate `json:"candidate"`
}

func (e Merged) apply(s *State) error {
	s.Candidates, s.Merging = append(s.Candidates, e.Candidate), e.Candidate.ID.Ref()
	return nil
}

// MergeFailed leaves the queue's first candidate out of the stack.
type MergeFailed struct {
	Reason string `json:"reason"`
}

func (e MergeFailed) apply(s *State) error {
	s.Candidates[s.MergeQueue[0]-1].LeftOutReason = e.Reason
	s.MergeQueue = s.MergeQueue[1:]
	return nil
}

// FinalVerificationOpened records the shapes and input files of the holdout requests.
type FinalVerificationOpened struct {
	Requests []Params `json:"requests"`
}

func (e FinalVerificationOpened) apply(s *State) error {
	s.Attempts = append(s.Attempts, Attempt{Number: PromptSetID(len(s.Attempts) + 1), Top: s.Top, Requests: e.Requests})
	return nil
}

// FinalVerificationJudged closes the open attempt.
type FinalVerificationJudged struct {
	Verdict Verdict `json:"verdict"`
}

func (e FinalVerificationJudged) apply(s *State) error {
	s.GetAttempt().Verdict = &e.Verdict
	if !e.Verdict.FailedCandidateID.IsSet() {
		s.IsVerificationRequested = false
		return nil
	}
	s.rejectPermanently(e.Verdict.FailedCandidateID.GetID(), e.Verdict.Findings)
	s.IsVerificationRequested = s.IsVerificationRequested && (s.Top != Base || len(s.MergeQueue) > 0)
	return nil
}

// Held stops the controller.
type Held struct{ Hold }

func (e Held) apply(s *State) error {
	s.Hold = &e.Hold
	return nil
}
