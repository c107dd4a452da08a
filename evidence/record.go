// Package evidence holds what runs and snapshots produced, sealed by content hash.
package evidence

import (
	"cmp"
	"fmt"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence/trace"
)

// Stage is how far a run had come.
type Stage string

// The stages of a run, in order.
const (
	Installing Stage = "install"
	Resolving  Stage = "resolve"
	Loading    Stage = "load"
	WarmingUp  Stage = "warm-up"
	Scoring    Stage = "score"
	Finished   Stage = "finished"
)

// Record is the evidence of one run.
type Record struct {
	Manifest
	Run     string              `json:"run"`
	Commit  string              `json:"commit"`
	Tree    string              `json:"tree"`
	Outcome campaign.RunOutcome `json:"outcome"`
	Cause   string              `json:"cause,omitempty"` // of any outcome but complete
	Stage   Stage               `json:"stage"`
	// Failure is what the workload raised, or how its process ended.
	Failure string `json:"failure,omitempty"`

	Settings campaign.Params `json:"settings"` // as SGLang resolved them
	Packages []string        `json:"packages"`
	// Modules lists the catalog's optional modules that the run could import.
	Modules []string `json:"modules,omitzero"`
	Devices []string `json:"devices"`
	Node    string   `json:"node,omitempty"` // of a cluster
	// ColocatedBaseline is set only in format 1.
	ColocatedBaseline *ColocatedBaseline `json:"beside,omitempty"`
	Access            AccessReport       `json:"witness"`
	GPU               GPUReport          `json:"gpu,omitzero"`
	// Profile digests a profile run's traces. ProfileError is why such a run has none.
	Profile      *trace.Digest `json:"profile,omitempty"`
	ProfileError string        `json:"unprofiled,omitempty"`

	WallSeconds  float64       `json:"wall_seconds"`
	LoadSeconds  float64       `json:"load_seconds"`
	Warmups      []Measurement `json:"warmups"`
	PlannedCount int           `json:"planned"`
	Scored       []Measurement `json:"scored"`
	// Extras are further timed requests, whose outputs are not kept.
	Extras []Measurement `json:"extras,omitempty"`
	Checks []Check       `json:"checks,omitempty"`

	// PeakHostBytes is the sum of the peak resident memory of the workload's processes, up to the last timed request.
	PeakHostBytes uint64 `json:"peak_host_bytes,omitempty"`
	IsInterleaved bool   `json:"interleaved,omitempty"`
	IsSandboxed   bool   `json:"sandboxed,omitempty"`

	// ChecksLogOffset is where the checks start in LogFile, or 0. A feature may rightly stay off for their requests.
	ChecksLogOffset int `json:"checks_log_offset,omitempty"`
	// Log is the text of LogFile, which is sealed beside the record, up to the checks. LaterLog is the rest.
	Log      string `json:"-"`
	LaterLog string `json:"-"`
}

// LogFile holds all that the workload printed.
const LogFile = "workload.log"

// TraceDir holds a profiled run's traces.
const TraceDir = "traces"

// Measurement is one request and its output.
type Measurement struct {
	Request       campaign.Params    `json:"request"`
	Seconds       float64            `json:"seconds"`        // on the shim's clock
	EngineSeconds *float64           `json:"engine_seconds"` // on SGLang's
	Steps         int                `json:"steps"`
	StageSeconds  map[string]float64 `json:"stage_seconds"`
	GPUIdle       bool               `json:"gpu_idle,omitempty"`
	// HostBytes and DeviceBytes are the memory that the workload held after the request.
	HostBytes   uint64 `json:"host_bytes,omitempty"`
	DeviceBytes uint64 `json:"device_bytes,omitempty"`

	// Output is the request's first output, and MoreOutputs has the others of a request that gives several.
	Output
	MoreOutputs []Output `json:"more_outputs,omitempty"`
}

// Output is one file that a request returned, with its measurements.
type Output struct {
	File string `json:"output,omitempty"` // as it stood at the reply
	// Rewritten says that the workload's file appeared or changed after the reply.
	Rewritten  bool      `json:"rewritten,omitempty"`
	Unreadable string    `json:"unreadable,omitempty"`
	Clip       *Clip     `json:"clip,omitempty"`
	Distance   *Distance `json:"distance,omitempty"`
	Sheet      string    `json:"sheet,omitempty"`
}

// GetOutputs returns all outputs of the request, in SGLang's order.
func (m *Measurement) GetOutputs() []*Output {
	outputs := []*Output{&m.Output}
	for i := range m.MoreOutputs {
		outputs = append(outputs, &m.MoreOutputs[i])
	}
	return outputs
}

// NamedOutput is an output with its name in messages, such as "prompt 2" or "prompt 2, output 1".
type NamedOutput struct {
	*Output
	Name, Prompt string
}

// ListOutputs returns the outputs of measurements in order. kind starts each name.
func ListOutputs(kind string, measurements []Measurement) (outputs []NamedOutput) {
	for i := range measurements {
		measurement := &measurements[i]
		for j, output := range measurement.GetOutputs() {
			name := fmt.Sprintf("%s %d", kind, i+1)
			if len(measurement.MoreOutputs) > 0 {
				name += fmt.Sprintf(", output %d", j+1)
			}
			outputs = append(outputs, NamedOutput{output, name, measurement.Request.Text("prompt")})
		}
	}
	return outputs
}

// ListScoredOutputs returns the outputs of the scored requests.
func (r *Record) ListScoredOutputs() []NamedOutput { return ListOutputs("prompt", r.Scored) }

// AccessReport is what the run's processes were seen to touch.
type AccessReport struct {
	ImportedCount     int      `json:"modules"`   // how many were imported from the checkout
	NotImported       []string `json:"unloaded"`  // changed Python files that were not
	FromOtherSGLang   []string `json:"installed"` // modules imported from another SGLang
	ForeignFiles      []string `json:"foreign"`   // files read that neither the patch nor a package carries
	PersistedFiles    []string `json:"kept"`      // files left outside the run's directory since scoring began
	Variables         []string `json:"variables"` // NAME=value, for frozen variables that code set
	LeftoverProcesses []string `json:"leftovers"` // processes that outlived the driver
	// DataFiles are the paths in the checkout that were opened other than by an import, whether or not they exist.
	DataFiles []string `json:"data_files,omitempty"`
	// Bytecode lists the compiled modules that a candidate wrote outside its own directories. They were removed.
	Bytecode []string `json:"bytecode,omitempty"`
}

// SetLog takes the whole text of LogFile.
func (r *Record) SetLog(text string) {
	r.Log = text[:min(len(text), cmp.Or(r.ChecksLogOffset, len(text)))]
	r.LaterLog = text[len(r.Log):]
}

// OmitRequests returns a copy of r that can be the reference of a run on other requests.
func (r *Record) OmitRequests() *Record {
	stripped := *r
	stripped.Scored, stripped.Extras, stripped.Checks = nil, nil, nil
	return &stripped
}

// ExplainMissingProfile says why a profile run has no digest.
func (r *Record) ExplainMissingProfile() string { return cmp.Or(r.Cause, r.ProfileError) }

// GetResult returns the ledger's summary of the record, whose manifest has digest.
func (r *Record) GetResult(digest string) campaign.RunResult {
	result := campaign.RunResult{Digest: digest, Outcome: r.Outcome, Cause: r.Cause, WallSeconds: r.WallSeconds, IsInterleaved: r.IsInterleaved}
	for _, measurement := range r.Warmups {
		result.Steps += measurement.Steps
	}
	for _, measurement := range r.Scored {
		result.Seconds, result.Steps = append(result.Seconds, measurement.Seconds), result.Steps+measurement.Steps
	}
	for _, measurement := range r.Extras {
		result.ExtraSeconds, result.Steps = append(result.ExtraSeconds, measurement.Seconds), result.Steps+measurement.Steps
	}
	for _, check := range r.Checks {
		result.Steps += check.Steps
	}
	if r.Node != "" {
		result.Allocation = r.Node + ":" + strings.Join(r.Devices, ",")
	}
	return result
}
