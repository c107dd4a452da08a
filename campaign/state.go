package campaign

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// State is a campaign after some number of events.
type State struct {
	Seq       int       `json:"seq"` // of the last event
	ChangedAt time.Time `json:"changed_at"`
	Phase     Status    `json:"phase"`
	Hold      *Hold     `json:"hold,omitempty"`

	LaunchConfig LaunchConfig `json:"charter"`
	SearchConfig SearchConfig `json:"terms"`
	Amendments   []Amended    `json:"amendments,omitempty"`

	// EnvironmentVersion counts the changes of the installed packages. Runs compare only within one.
	EnvironmentVersion    int       `json:"era"`
	Baseline              *Baseline `json:"baseline,omitempty"`
	Observed              Observed  `json:"observed,omitzero"`
	Runs                  []Run     `json:"runs"`
	ConsecutiveFaultCount int       `json:"faults"` // blocks in a row that were interrupted
	// ExecSeconds is the wall time for which exec has held the devices.
	ExecSeconds float64 `json:"exec_seconds,omitzero"`

	Profiles  map[string]Profile `json:"profiles"` // by build key
	ToProfile CandidateRef       `json:"to_profile,omitempty"`

	Epoch     int                    `json:"epoch"`
	Claim     *Claim                 `json:"order,omitempty"`
	Worktrees map[Technique]Worktree `json:"worktrees"`
	Skips     map[Technique]Skip     `json:"skips"`
	Job       Job                    `json:"job"`

	Candidates     []Candidate         `json:"candidates"`
	Measuring      CandidateRef        `json:"measuring,omitempty"`
	Reviews        map[string]Review   `json:"reviews"`   // by run
	RejectedBuilds map[string]Findings `json:"condemned"` // that failed a final verification, by build key

	Top        CandidateID   `json:"top"`               // the stack's newest layer
	MergeQueue []CandidateID `json:"queue,omitempty"`   // accepted candidates that wait to be merged onto it
	Merging    CandidateRef  `json:"merging,omitempty"` // the merge of the first of them

	Attempts                []Attempt    `json:"attempts"`
	IsVerificationRequested bool         `json:"verify_asked,omitempty"`
	Certificate             *Certificate `json:"certificate,omitempty"`
}

// Hold stops the controller until its cause is gone.
type Hold struct {
	Status Status `json:"status"`
	Cause  string `json:"cause"`
	// IsRequested marks a pause, which only resume clears.
	IsRequested bool `json:"asked,omitempty"`
}

// Baseline is what the baseline and the control showed.
type Baseline struct {
	Seconds      float64            `json:"seconds"` // per request
	Noise        float64            `json:"noise"`
	StageSeconds map[string]float64 `json:"stage_seconds"`
	Control      Distances          `json:"control"`
	Sheet        DeviceSheet        `json:"device_sheet,omitzero"`
	Notices      []string           `json:"notices"`
	RulesVersion int                `json:"rules_version"`
}

// AddNotice appends a notice for the user.
func (b *Baseline) AddNotice(format string, args ...any) {
	b.Notices = append(b.Notices, fmt.Sprintf(format, args...))
}

// Claim names the technique that the agent works on, and the build that its edits are relative to.
type Claim struct {
	Technique Technique   `json:"technique"`
	Parent    CandidateID `json:"parent"`
}

// Worktree is the stored state of a technique's directory between claims.
type Worktree struct {
	// On is the candidate that the directory's edits are relative to.
	On CandidateID `json:"on"`
	// Delivered is set once an accepted candidate has used the directory's delivery.
	Delivered bool `json:"delivered,omitempty"`
}

// Job is the last command that could start work. It selects the response of wait.
type Job struct {
	Command   string       `json:"verb"`
	Candidate CandidateRef `json:"candidate,omitempty"`
	Run       string       `json:"run,omitempty"`
	Out       string       `json:"out,omitempty"`
}

// GetStatus is the hold if there is one, and else the phase.
func (s State) GetStatus() Status {
	if s.Hold != nil {
		return s.Hold.Status
	}
	return s.Phase
}

// IsBusy reports whether the daemon has something to do.
func (s State) IsBusy() bool {
	return s.GetActiveRun() != nil || s.GetStatus() == WaitingResource || slices.Contains(workingStatuses, s.GetStatus())
}

// ListNotices lists what launch announces.
func (s State) ListNotices() []string {
	notices := slices.Clone(s.LaunchConfig.Notices)
	if s.Baseline != nil {
		notices = append(notices, s.Baseline.Notices...)
	}
	return append(notices, s.Profiles[BaseKey].Notices...)
}

// Apply reads no clock and touches no file. Commit next before acting on it.
func Apply(current State, event Event, at time.Time) (next State, err error) {
	next = current.clone()
	next.Seq, next.ChangedAt = current.Seq+1, at
	if err := event.apply(&next); err != nil {
		return current, err
	}
	next.advanceMergeQueue()
	if err := next.advanceLifecycle(current.getStage()); err != nil {
		return current, err
	}
	return next, nil
}

// clone copies what events change in place. They replace, and never change, what lies behind a pointer.
func (s State) clone() State {
	if s.Phase == "" {
		s.Phase = New
	}
	s.Runs, s.Candidates, s.Attempts = slices.Clone(s.Runs), slices.Clone(s.Candidates), slices.Clone(s.Attempts)
	s.MergeQueue, s.Amendments = slices.Clone(s.MergeQueue), slices.Clone(s.Amendments)
	s.Worktrees, s.Skips = cloneMap(s.Worktrees), cloneMap(s.Skips)
	s.Reviews, s.RejectedBuilds, s.Profiles = cloneMap(s.Reviews), cloneMap(s.RejectedBuilds), cloneMap(s.Profiles)
	return s
}

func cloneMap[K comparable, V any](m map[K]V) map[K]V {
	clone := make(map[K]V, len(m))
	maps.Copy(clone, m)
	return clone
}
