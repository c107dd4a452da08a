package campaign

import "slices"

// Status is the public name of a campaign's position in the lifecycle.
type Status string

// The statuses.
const (
	New            Status = "NEW"
	Locked         Status = "LOCKED"
	Baselining     Status = "BASELINING"
	Profiling      Status = "PROFILING"
	AwaitingAgent  Status = "AWAITING_AGENT"
	Searching      Status = "SEARCHING"
	Verifying      Status = "VERIFYING"
	Integrating    Status = "INTEGRATING"
	FinalVerifying Status = "FINAL_VERIFYING"

	TargetReached        Status = "TARGET_REACHED"
	SearchSpaceExhausted Status = "SEARCH_SPACE_EXHAUSTED"
	UnreachableCertified Status = "UNREACHABLE_CERTIFIED"

	WaitingResource Status = "WAITING_RESOURCE"
	InfraBlocked    Status = "INFRA_BLOCKED"
	Paused          Status = "PAUSED"
)

var (
	workingStatuses = []Status{Locked, Baselining, Profiling, Verifying, Integrating, FinalVerifying}
	finalStatuses   = []Status{TargetReached, SearchSpaceExhausted, UnreachableCertified}
)

// IsFinal reports whether the status is an ending.
func (s Status) IsFinal() bool { return slices.Contains(finalStatuses, s) }

// findDueWork returns the name of the controller's most urgent work, or "" if there is none.
func (s State) findDueWork() Status {
	switch {
	case len(s.Runs) == 0:
		return Locked
	case s.Baseline == nil:
		return Baselining
	case s.Profiles[BaseKey].Run == "" || s.ToProfile.IsSet():
		return Profiling
	case s.Measuring.IsSet():
		return Verifying
	case s.GetBlockingReview() != nil:
		return ""
	case len(s.MergeQueue) > 0:
		return Integrating
	case s.isFinalVerificationDue():
		return FinalVerifying
	}
	return ""
}

// findEnding returns the ending whose condition is met, or "". It requires that no work is due.
func (s State) findEnding() Status {
	switch {
	case s.GetBlockingReview() != nil:
		return ""
	case s.isTargetReached():
		return TargetReached
	case s.Certificate != nil:
		return UnreachableCertified
	case len(s.ListOpenTechniques()) == 0:
		return SearchSpaceExhausted
	}
	return ""
}
