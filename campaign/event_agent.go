package campaign

import (
	"maps"
	"slices"
	"strings"
)

// Claimed opens a claim, and replaces the open one. That worktree keeps its edits.
type Claimed struct{ Claim }

func (e Claimed) apply(s *State) error {
	if err := s.CheckClaim(e.Technique); err != nil {
		return err
	}
	delete(s.Skips, e.Technique)
	s.Epoch, s.Claim, s.Job = s.Epoch+1, &e.Claim, Job{Command: "claim"}
	s.Worktrees[e.Technique] = Worktree{On: e.Parent}
	return nil
}

// Proposed adds a snapshot of the open worktree as a candidate, and starts its evaluation.
type Proposed struct {
	Candidate Candidate `json:"candidate"`
}

func (e Proposed) apply(s *State) error {
	if err := s.CheckOpenClaim(); err != nil {
		return err
	}
	s.Candidates, s.Measuring = append(s.Candidates, e.Candidate), e.Candidate.ID.Ref()
	s.Job = Job{Command: "measure", Candidate: e.Candidate.ID.Ref()}
	if e.Candidate.Submitted {
		s.Job.Command = "submit"
	}
	return nil
}

// Reviewed records the agent's review of a run.
type Reviewed struct {
	Review
	Run string `json:"run"`
}

func (e Reviewed) apply(s *State) error {
	if strings.TrimSpace(e.Note) == "" {
		return BadInput("a review needs a note: say what the diff and the contact sheets show")
	}
	if _, err := s.FindRun(e.Run); err != nil {
		return err
	}
	if err := s.checkIdle(); err != nil {
		return err
	}
	if earlier, done := s.Reviews[e.Run]; done && earlier.Pass != e.Pass {
		return Illegal("%s already has the opposite review, and a review is final; to remove a candidate from the stack, use drop", e.Run)
	}
	isFinalRun := s.GetFinalVerdict() != nil && s.GetFinalVerdict().Run == e.Run
	if !isFinalRun && !slices.ContainsFunc(s.Candidates, func(c Candidate) bool { return c.Verdict != nil && c.Verdict.Run == e.Run }) {
		return BadInput("no verdict names %s as its run; review the run that measure or submit gave", e.Run)
	}
	s.Reviews[e.Run] = e.Review
	if isFinalRun && !e.Pass {
		s.rejectPermanently(s.Top, s.GetFinalVerdict().Findings)
	}
	for _, layer := range s.ListLayers(s.Top) {
		if verdict := s.GetVerdict(layer.ID); !verdict.Outcome.IsPassing() {
			s.removeLayer(layer.ID, verdict.Findings.String())
		}
	}
	s.closeClaimIfTechniqueClosed()
	return nil
}

// Skipped closes a technique.
type Skipped struct {
	Skip
	Technique Technique `json:"technique"`
}

func (e Skipped) apply(s *State) error {
	if !slices.Contains([]string{"unsupported", "no_gain", "blocked"}, e.Classification) {
		return BadInput("the classification %q is none of unsupported, no_gain and blocked", e.Classification)
	}
	if strings.TrimSpace(e.Reason) == "" {
		return BadInput("skip needs a non-empty --reason")
	}
	if err := s.checkAgentTurn(); err != nil {
		return err
	}
	s.Skips[e.Technique], s.Job = e.Skip, Job{Command: "skip"}
	s.closeClaimIfTechniqueClosed()
	return nil
}

// Dropped removes an accepted candidate from the stack.
type Dropped struct {
	Run string `json:"run"`
}

func (e Dropped) apply(s *State) error {
	run, err := s.FindRun(e.Run)
	if err != nil {
		return err
	}
	if err := s.checkAgentTurn(); err != nil {
		return err
	}
	var members []string
	for _, layer := range s.ListLayers(s.Top) {
		accepted := s.GetCandidate(layer.GetAcceptedID())
		if run.Key == layer.Build.Key || run.Key == accepted.Build.Key {
			s.removeLayer(layer.ID, "the agent dropped it")
			s.Job = Job{Command: "drop", Run: e.Run}
			return nil
		}
		members = append(members, accepted.Verdict.Run)
	}
	return Illegal("%s is not in the stack, whose runs are %v", e.Run, members)
}

// VerificationRequested starts a final verification before an export.
type VerificationRequested struct {
	Out string `json:"out"`
}

func (e VerificationRequested) apply(s *State) error {
	if err := s.checkAgentTurn(); err != nil {
		return err
	}
	s.IsVerificationRequested, s.Job = true, Job{Command: "export", Out: e.Out}
	return nil
}

// Amended replaces the search configuration.
type Amended struct {
	Before SearchConfig `json:"before"`
	After  SearchConfig `json:"after"`
	Reason string       `json:"reason"`
}

func (e Amended) apply(s *State) error {
	if err := e.After.Validate(); err != nil {
		return err
	}
	if s.IsBusy() {
		return s.checkIdle()
	}
	if attempt := s.GetAttempt(); attempt != nil && attempt.Verdict != nil {
		attempt.Verdict, s.IsVerificationRequested = nil, true
	}
	if e.After.Quality != s.SearchConfig.Quality || e.After.Limits != s.SearchConfig.Limits {
		maps.DeleteFunc(s.RejectedBuilds, func(_ string, findings Findings) bool {
			return !slices.ContainsFunc(findings, func(finding Finding) bool { return finding.Code != Quality && finding.Code != Memory })
		})
	}
	if s.GetStatus() == Paused && !s.Hold.IsRequested {
		s.Hold = nil
	}
	if e.After.SlurmTime != "" {
		if s.LaunchConfig.Runtime.Slurm == nil {
			return BadInput("this campaign does not use Slurm")
		}
		slurm := *s.LaunchConfig.Runtime.Slurm
		slurm.Time, s.LaunchConfig.Request.Slurm.Time, s.LaunchConfig.Runtime.Slurm = e.After.SlurmTime, e.After.SlurmTime, &slurm
	}
	s.Certificate = nil // it depends on the target and the quality class
	if !s.Measuring.IsSet() {
		s.Job = Job{Command: "amend"}
	}
	s.SearchConfig, s.Amendments = e.After, append(s.Amendments, e)
	s.closeClaimIfTechniqueClosed()
	return nil
}

// Cancelled abandons the current measurement or profile. Work that the campaign requires is paused instead.
type Cancelled struct{}

func (Cancelled) apply(s *State) error {
	if !slices.Contains(workingStatuses, s.Phase) {
		return Illegal("nothing is running: the campaign is %s", s.GetStatus())
	}
	s.Measuring, s.ToProfile, s.IsVerificationRequested = NoCandidate, NoCandidate, false
	if s.Hold == nil || !s.Hold.IsRequested {
		s.Hold = &Hold{Status: Paused, Cause: "its run was cancelled"}
	}
	return nil
}

// PauseRequested holds the campaign in any phase. Resumed continues the interrupted work.
type PauseRequested struct{}

func (PauseRequested) apply(s *State) error {
	s.Hold = &Hold{Status: Paused, Cause: "pause was called; run resume to continue", IsRequested: true}
	return nil
}

// Resumed clears a hold.
type Resumed struct{}

func (Resumed) apply(s *State) error {
	s.Hold = nil
	return nil
}

// ExecCharged adds wall time for which exec held the devices to the GPU time spent. It is legal in every state.
type ExecCharged struct {
	Seconds float64 `json:"seconds"`
}

func (e ExecCharged) apply(s *State) error {
	s.ExecSeconds += e.Seconds
	return nil
}
