package campaign

import (
	"fmt"
	"slices"
)

// BlockStarted is committed before any process of the block exists. Its runs share one device allocation.
type BlockStarted struct {
	Plans []RunPlan `json:"plans"`
	// Reason says why the block is needed, with the estimate so far.
	Reason string `json:"reason,omitempty"`
}

func (e BlockStarted) apply(s *State) error {
	block := BlockID(len(s.Runs) + 1)
	for _, plan := range e.Plans {
		s.addRun(plan, block)
		s.Runs[len(s.Runs)-1].Reason = e.Reason
	}
	return nil
}

func (s *State) addRun(plan RunPlan, block BlockID) {
	s.Hold = nil
	s.Runs = append(s.Runs, Run{
		RunPlan: plan, ID: formatRunID(len(s.Runs) + 1), Block: block, Key: s.GetCandidate(plan.Candidate).Build.Key,
		EnvironmentVersion: s.EnvironmentVersion, CheckoutIndex: s.findFreeCheckout(), StartedAt: s.ChangedAt,
	})
}

// findFreeCheckout alternates between the first two checkouts. The baseline and the control then each fill one with
// the locked commit's bytecode, which candidates may read and not write.
func (s State) findFreeCheckout() int {
	activeRuns := s.ListRuns(Run.IsActive)
	isUsed := func(index int) bool {
		return slices.ContainsFunc(activeRuns, func(run Run) bool { return run.CheckoutIndex == index })
	}
	if preferred := len(s.Runs) % 2; !isUsed(preferred) {
		return preferred
	}
	index := 0
	for isUsed(index) {
		index++
	}
	return index
}

// RunSealed is committed after the evidence of an active run is on disk.
type RunSealed struct {
	Run    string    `json:"run"`
	Result RunResult `json:"result"`
}

// maxConsecutiveFaults is the number of interrupted blocks in a row that holds the campaign as INFRA_BLOCKED.
const maxConsecutiveFaults = 3

func (e RunSealed) apply(s *State) error {
	index := slices.IndexFunc(s.Runs, func(run Run) bool { return run.ID == e.Run && run.IsActive() })
	if index < 0 {
		return fmt.Errorf("run %s is not active", e.Run)
	}
	run := &s.Runs[index]
	run.Result = &e.Result
	if s.GetStatus() == WaitingResource {
		s.Hold = nil
	}
	switch outcome := e.Result.Outcome; {
	case outcome == RunOutdated:
		s.EnvironmentVersion, s.Baseline = s.EnvironmentVersion+1, nil
	case outcome == RunInterrupted:
		s.ConsecutiveFaultCount++
	case outcome == RunStopped && !run.IsCandidateUnderTest() && run.Purpose != ProfileRun:
		// Code that has already passed failed, and would fail again.
		s.ConsecutiveFaultCount = maxConsecutiveFaults
	case outcome == RunSkipped:
	case outcome.HasValidTimes() && slices.ContainsFunc(s.ListBlockRuns(run.Block), Run.IsActive):
		// The rest of the block may still be interrupted.
	default:
		s.ConsecutiveFaultCount = 0
	}
	if s.ConsecutiveFaultCount >= maxConsecutiveFaults && s.Hold == nil {
		s.ConsecutiveFaultCount = 0
		s.Hold = &Hold{Status: InfraBlocked, Cause: fmt.Sprintf("the %s run %s failed. %s", run.Purpose, run.ID, e.Result.Cause)}
	}
	return nil
}
