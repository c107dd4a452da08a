// Package engine is the seam between the controller and one kind of inference engine.
//
// An Engine knows commands, requests and processes. The rules that its runs must meet are a verifier.Policy.
package engine

import (
	"context"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/shell"
)

// Engine runs one kind of workload.
type Engine interface {
	// RecognizeCommand sets command.Entry and removes the entry point from its arguments, or says which commands work.
	RecognizeCommand(command shell.Command) (shell.Command, error)
	// FormatCommand is the inverse of RecognizeCommand, with the interpreter of runtime.
	FormatCommand(command shell.Command, runtime campaign.Runtime) []campaign.Scalar
	// ListRequiredFiles returns the paths without which a commit cannot be locked.
	ListRequiredFiles() []string
	// CheckInstallation tests what a run needs from the Python environment. With an empty checkout it uses the installed package.
	CheckInstallation(runtime campaign.Runtime, checkout string) (platform string, checks []Check)

	// FreezeWorkload asks the locked commit what a command would run. It loads no model.
	FreezeWorkload(ctx context.Context, spec FreezeSpec) (FrozenWorkload, error)
	// DrawHoldoutTemplates returns the shapes and input files of a final verification's requests. New files go under campaignDir.
	DrawHoldoutTemplates(state campaign.State, campaignDir string) ([]campaign.Params, error)

	// StartSession starts the workload's process. Cancelling ctx aborts every call on the session.
	StartSession(ctx context.Context, spec SessionSpec) (Session, error)
	// CountCompletedSteps returns the progress of the last request in the end of a run's log.
	CountCompletedSteps(logTail string) int

	// BuildReproduction returns the commands that repeat requests with activation, without this program.
	BuildReproduction(config campaign.LaunchConfig, requests []campaign.Params, activation campaign.Activation) Reproduction
}

// Check is one result of CheckInstallation.
type Check struct {
	Name, Detail string
	// Err is nil if the check passed. Otherwise Fix says what to do.
	Err error
	Fix string
	// IsOptional is set if a campaign can run without it.
	IsOptional bool
}
