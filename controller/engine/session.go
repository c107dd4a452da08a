package engine

import (
	"os"
	"time"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/verifier"
)

// SessionSpec is the input of Engine.StartSession.
type SessionSpec struct {
	Config   campaign.LaunchConfig
	Criteria verifier.RunCriteria
	Run      campaign.Run
	// Requests are those of the run's prompt set. The engine derives the warm-up, control and profile requests from them.
	Requests []campaign.Params
	// MinWarmupSteps is the largest warmup_steps among the build's deliveries.
	MinWarmupSteps int

	CampaignDir string
	// PrivateDir takes caches and temporary files. WorkDir, the process's working directory, lies inside it.
	PrivateDir, WorkDir string
	// AccessLog is the file to which the processes append what they import, read and write.
	AccessLog string
	// CommandPrefix goes before the workload's command.
	CommandPrefix []string
	// Env is added to the pinned variables.
	Env campaign.Env
	// Log receives stdout and stderr.
	Log *os.File
}

// Session is one running workload process. The shim calls Resolve, Load, RunTrial for each trial, Close and CollectFiles.
// A failure of the code under test is a *WorkloadError. Any other error is the infrastructure's.
type Session interface {
	// ListWarmups returns the requests that prepare the process.
	ListWarmups() []Trial
	// PlanTrials returns the requests that follow them: scored ones, then extra ones, then checks. Holdout requests
	// are drawn by this call, and are in no file.
	PlanTrials() ([]Trial, error)
	// GetProcessID returns the root of the workload's process tree.
	GetProcessID() int
	// Resolve parses the settings and loads nothing.
	Resolve(timeout time.Duration) (Environment, error)
	// Load loads the model, and returns the settings once more.
	Load(timeout time.Duration) (campaign.Params, error)
	// RunTrial times one request, and copies its outputs into the run's directory.
	RunTrial(trial Trial, timeout time.Duration) (evidence.Measurement, error)
	// MeasureOutputs decodes the outputs of measurement, and compares them with those of expected, a request of
	// reference, unless that is nil. It may be called after Close.
	MeasureOutputs(measurement *evidence.Measurement, reference *evidence.Record, expected *evidence.Measurement) error
	// ComputePSNR compares the first outputs of two of this run's requests. It is 0 if they cannot be compared.
	ComputePSNR(first, second evidence.Measurement) float64
	// Observe updates record with what has changed since its requests returned.
	Observe(record *evidence.Record)
	// Close ends the process, and returns the names of the processes that outlived an orderly shutdown.
	Close() (leftoverProcesses []string)
	// CollectFiles adds any profile to record, and returns the files to seal, relative to the run's directory.
	CollectFiles(record *evidence.Record) ([]string, error)
}

// Trial is one request of a run.
type Trial struct {
	// Name is unique in the run, and names its output files.
	Name    string
	Request campaign.Params
	Role    Role
	// IsOptional marks a timed request that a block leaves out once its estimate is precise.
	IsOptional bool
	Check      evidence.CheckKind
	// StepCount is the total for Engine.CountCompletedSteps.
	StepCount int
}

// Role says what a trial is for.
type Role int

// The roles. Scored and Extra requests are timed, and the outputs of an Extra one are not kept. An Unscored one is a check.
const (
	Warmup Role = iota
	Scored
	Extra
	Unscored
)

// Environment is what a process found before it loaded the model.
type Environment struct {
	Settings campaign.Params
	// Packages are the installed ones with their versions, and Modules the catalog's optional ones that can be imported.
	Packages, Modules []string
}

// WorkloadError is a failure of the code under test.
type WorkloadError struct{ Err error }

func (e *WorkloadError) Error() string { return e.Err.Error() }
