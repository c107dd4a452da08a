package campaign

import (
	"slices"
	"time"
)

// Purpose is why a run was made.
type Purpose string

// The purposes.
const (
	BaselineRun          Purpose = "baseline"
	ControlRun           Purpose = "control"
	ProfileRun           Purpose = "profile"
	CandidateRun         Purpose = "candidate"
	ReferenceRun         Purpose = "reference" // the build that a candidate is compared with
	FinalVerificationRun Purpose = "clean_room"
)

// RunPlan says what to run.
type RunPlan struct {
	Purpose   Purpose     `json:"purpose"`
	Candidate CandidateID `json:"candidate"`
	PromptSet PromptSetID `json:"attempt,omitempty"`
	Sampling  Sampling    `json:"sampling,omitzero"`
}

// Sampling says how many requests the two runs of a block send.
type Sampling struct {
	// RequestCount is the number of scored requests. 0 stands for all benchmark requests.
	RequestCount int `json:"request_count,omitempty"`
	// ExtraCount is the most requests that follow those while the block's estimate is imprecise.
	ExtraCount int `json:"extra_count,omitempty"`
	// HasChecks adds the untimed requests that test a patch beyond the workload.
	HasChecks bool `json:"has_checks,omitempty"`
}

// IsCandidateUnderTest reports whether a failure of the run is the candidate's and not the infrastructure's.
func (p RunPlan) IsCandidateUnderTest() bool { return p.Candidate != Base && p.Purpose != ReferenceRun }

// RunOutcome is how a run ended.
type RunOutcome string

// The outcomes of a run.
const (
	RunComplete     RunOutcome = "complete"
	RunStopped      RunOutcome = "stopped"  // it failed, or a gate ended it
	RunStoppedEarly RunOutcome = "outpaced" // it was too slow to pass
	RunCancelled    RunOutcome = "cancelled"
	RunInterrupted  RunOutcome = "interrupted" // by an infrastructure error
	RunOutdated     RunOutcome = "outdated"    // the installed packages differ from the baseline's
	RunSkipped      RunOutcome = "skipped"     // the other run of its block failed
)

// HasValidTimes reports whether a run with this outcome can be one side of a block.
func (o RunOutcome) HasValidTimes() bool { return o == RunComplete || o == RunStoppedEarly }

// RunResult is what the ledger keeps of a run's sealed evidence.
type RunResult struct {
	Digest      string     `json:"digest"`
	Outcome     RunOutcome `json:"outcome"`
	Cause       string     `json:"cause,omitempty"`
	Seconds     []float64  `json:"seconds"` // of each scored request
	WallSeconds float64    `json:"wall_seconds"`
	Steps       int        `json:"steps"`
	// ExtraSeconds are of the timed requests whose outputs were not kept.
	ExtraSeconds []float64 `json:"extra_seconds,omitempty"`
	// IsInterleaved says that the two runs of its block took turns request by request.
	IsInterleaved bool `json:"interleaved,omitempty"`
	// Allocation names the node and the devices that a cluster gave the run. It is empty outside a cluster.
	Allocation string `json:"allocation,omitempty"`
	// DeviceSlowdownRatio is set only in format 1, where Seconds were divided by it.
	DeviceSlowdownRatio float64 `json:"elsewhere,omitempty"`
}

// Run is one process of the workload.
type Run struct {
	RunPlan
	ID                 string  `json:"id"`
	Block              BlockID `json:"block"`
	Key                string  `json:"key"`
	EnvironmentVersion int     `json:"era"`
	// CheckoutIndex selects a checkout directory that no other active run uses.
	CheckoutIndex int        `json:"checkout_index"`
	StartedAt     time.Time  `json:"started_at"`
	Result        *RunResult `json:"result,omitempty"`
	// Reason says why its block is needed.
	Reason string `json:"reason,omitempty"`
}

// HasOutcome reports whether the run is sealed with outcome.
func (r Run) HasOutcome(outcome RunOutcome) bool {
	return r.Result != nil && r.Result.Outcome == outcome
}

// IsTimed reports whether the run has valid times: it is complete, and the profiler was off.
func (r Run) IsTimed() bool { return r.HasOutcome(RunComplete) && r.Purpose != ProfileRun }

// IsFullLength reports whether the run is timed, and has served every benchmark request.
func (r Run) IsFullLength() bool {
	return r.IsTimed() && r.PromptSet == BenchmarkPrompts && len(r.Result.Seconds) == PromptCount
}

// IsActive reports whether the run is started and not sealed.
func (r Run) IsActive() bool { return r.Result == nil }

// FindRun returns the run named id.
func (s State) FindRun(id string) (Run, error) {
	index := slices.IndexFunc(s.Runs, func(run Run) bool { return run.ID == id })
	if index < 0 {
		return Run{}, BadInput("there is no run %q; this campaign has %d, named like %s", id, len(s.Runs), formatRunID(1))
	}
	return s.Runs[index], nil
}

// ListRuns returns the runs that match, oldest first.
func (s State) ListRuns(matches func(Run) bool) (runs []Run) {
	for _, run := range s.Runs {
		if matches(run) {
			runs = append(runs, run)
		}
	}
	return runs
}

// ListBlockRuns returns the runs of block in the order of their execution.
func (s State) ListBlockRuns(block BlockID) []Run {
	return s.ListRuns(func(run Run) bool { return run.Block == block })
}

// GetActiveRun returns the oldest run that is not sealed, or nil.
func (s State) GetActiveRun() *Run {
	if index := slices.IndexFunc(s.Runs, Run.IsActive); index >= 0 {
		return &s.Runs[index]
	}
	return nil
}

// FindFirstCompleteRun returns the first complete run of plan in the current environment version, or nil.
func (s State) FindFirstCompleteRun(plan RunPlan) *Run {
	for i := range s.Runs {
		if run := &s.Runs[i]; run.RunPlan == plan && run.EnvironmentVersion == s.EnvironmentVersion && run.HasOutcome(RunComplete) {
			return run
		}
	}
	return nil
}

// ListRequests returns the requests of promptSet. Those of a final verification get their prompts and seeds during its runs.
func (s State) ListRequests(promptSet PromptSetID) []Params {
	if promptSet == BenchmarkPrompts {
		return s.LaunchConfig.Workload.Requests
	}
	return s.Attempts[promptSet-1].Requests
}
