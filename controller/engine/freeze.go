package engine

import (
	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/shell"
)

// FreezeSpec is the input of Engine.FreezeWorkload.
type FreezeSpec struct {
	Command shell.Command
	Runtime campaign.Runtime
	// Checkout holds the locked commit, and WorkDir is where the command was typed.
	Checkout, WorkDir string
	// Prompts, if set, come from PromptsFile and replace the command's.
	Prompts     []string
	PromptsFile string
	// HoldoutImageDir is empty unless the user gave one.
	HoldoutImageDir string
	Inputs          Inputs
	// Redact removes secrets from text that an error quotes.
	Redact func(text string) string
}

// Inputs reads the user's files for an engine, and records their digests. Relative paths start from FreezeSpec.WorkDir.
type Inputs interface {
	// ReadPrompts returns all prompts of a file, and checks the first checkedCount.
	ReadPrompts(path string, checkedCount int) ([]string, error)
	// RecordFile records a file that the engine has read itself.
	RecordFile(path string) error
	// CopyInput copies a file or a URL into the campaign once, and returns the path of the copy.
	CopyInput(source string) (string, error)
}

// FrozenWorkload is the result of Engine.FreezeWorkload.
type FrozenWorkload struct {
	// Workload's requests name input files as the user did.
	Workload campaign.Workload
	Notices  []string
	// HoldoutImages are copies.
	HoldoutImages []string
	// UnsupportedMethods maps each catalog method that the locked commit cannot run to what it lacks.
	UnsupportedMethods map[string]string

	// Variables names the environment variables that the locked commit declares.
	Variables []string

	Platform string
	// DeviceIndexes has one index into the visible devices for each rank.
	DeviceIndexes []int
	// FFmpeg and HasLPIPS say how outputs can be measured.
	FFmpeg   string
	HasLPIPS bool
}
