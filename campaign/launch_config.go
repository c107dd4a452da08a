package campaign

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"
)

// How many requests a run scores.
const (
	PromptCount        = 5
	HoldoutPromptCount = 3
)

// LaunchConfig is everything that launch locks.
type LaunchConfig struct {
	RequestKey     string            `json:"request_key"`
	Machine        string            `json:"machine"`
	LaunchedAt     time.Time         `json:"launched_at"`
	Commit         string            `json:"commit"`
	Workload       Workload          `json:"workload"`
	Runtime        Runtime           `json:"runtime"`
	HoldoutPrompts []string          `json:"holdout"`    // the user's own
	ReadFiles      map[string]string `json:"read_files"` // digests of the user's files that the workload came from
	Notices        []string          `json:"notices"`
	// HoldoutImages are input images that no benchmark request uses.
	HoldoutImages []string `json:"holdout_images,omitempty"`

	OutOfScopeStages []string    `json:"out_of_scope_stages"`
	Sheet            DeviceSheet `json:"device_sheet"`
	// UnsupportedMethods maps the methods that the locked commit has no switch or source for to what is missing.
	UnsupportedMethods map[string]string `json:"lacks"`
	Sources            []Source          `json:"sources"`

	// Request is what was asked, without its secrets, for a later launch that starts from this campaign.
	Request Request  `json:"request,omitzero"`
	Carried *Carried `json:"carried,omitempty"`
}

// GetActivation returns the settings of the user's command.
func (c LaunchConfig) GetActivation() Activation {
	return Activation{Env: c.Runtime.Env, ServerArgs: c.Workload.ServerArgs, SamplingParams: c.Workload.Requests[0]}
}

// Carried is an earlier campaign's stack, which launch left in a worktree.
type Carried struct {
	From      string    `json:"from"`
	Technique Technique `json:"technique"`
	Conflicts []string  `json:"conflicts"`
}

// DeviceSheet describes one device. Zero stands for unknown.
type DeviceSheet struct {
	Name string `json:"name"`
	// PeakTFLOPS is the dense rate in 16 bits.
	PeakTFLOPS        float64 `json:"peak_tflops"`
	ComputeCapability float64 `json:"compute_capability"`
}

// Or fills in what a sheet leaves unknown.
func (d DeviceSheet) Or(known DeviceSheet) DeviceSheet {
	return DeviceSheet{cmp.Or(d.Name, known.Name), cmp.Or(d.PeakTFLOPS, known.PeakTFLOPS), cmp.Or(d.ComputeCapability, known.ComputeCapability)}
}

// Source is a repository of knowledge. Its URL holds no credentials.
type Source struct {
	Name string `json:"name"`
	URL  string `json:"url"`
	Ref  string `json:"ref"`
}

// Runtime is the interpreter, environment and devices of every run.
type Runtime struct {
	Python []string `json:"python"` // the interpreter's path and options
	// Env holds the variables that can change a run. They are pinned, so that the agent's shell cannot.
	Env Env `json:"env"`
	// Typed names the variables that the user's command set. Only those known to be settings are in Env.
	Typed []string `json:"typed"`
	// Secrets names the variables that no run may go without, and whose values are not stored.
	Secrets []string `json:"secrets"`
	// Inherited names the other variables of launch. Their values come from the command that starts the work.
	Inherited []string `json:"inherited"`
	Platform  string   `json:"platform"` // cpu, cuda, …
	// Devices are UUIDs on CUDA, and elsewhere or on a cluster indices. Choices are the same as the workload names them.
	Devices         []string `json:"devices"`
	DeviceSelectors []string `json:"choices"`
	FFmpeg          string   `json:"ffmpeg"`
	LPIPS           bool     `json:"lpips"`
	Slurm           *Slurm   `json:"slurm,omitempty"`
	// BuiltFiles are the extensions and generated modules of the user's installation, by their path in a checkout.
	BuiltFiles []SealedArtifact `json:"built_files,omitempty"`
}

// MarkVariable is set in every process of a run or an exec, so that those which outlive their parent can be found.
const MarkVariable = "SGL_DIFFUSION_OWNER"

// Sorted ranges over a map in the order of its keys.
func Sorted[M ~map[string]V, V any](m M) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		for _, key := range slices.Sorted(maps.Keys(m)) {
			if !yield(key, m[key]) {
				return
			}
		}
	}
}

// Capabilities is what a commit of SGLang has to switch on.
type Capabilities struct {
	// Flags maps each flag, spelt with underscores, to the values that it accepts, or to none if they are free.
	Flags     map[string][]string `json:"flags"`
	Sampling  []string            `json:"sampling"`
	Variables []string            `json:"variables"`
}
