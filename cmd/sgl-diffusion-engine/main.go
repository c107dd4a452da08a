// Command sgl-diffusion-engine measures and verifies the changes of an agent that makes SGLang Diffusion faster.
package main

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/urfave/cli/v3"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/cmd/sgl-diffusion-engine/remote"
	"sgl-diffusion-engine/controller/process"
	"sgl-diffusion-engine/controller/workspace"
)

const programName = "sgl-diffusion-engine"

// Exit codes.
const (
	exitFailure  = 1
	exitBadInput = 2
	exitIllegal  = 3
	exitRefused  = 4
	exitRunning  = 8
)

var commandSpecs = []commandSpec{
	launchSpec, workSpec, claimSpec, execSpec, measureSpec, reviewSpec, submitSpec, skipSpec, dropSpec, cancelSpec, amendSpec, certifySpec,
	waitSpec, logsSpec, progressSpec, listSpec, pauseSpec, resumeSpec, gcSpec, doctorSpec, exportSpec, reportSpec, auditSpec,
	profileSpec, compareSpec, catalogSpec, knowledgeSpec, schemaSpec, skillSpec, completionSpec, demoSpec,
	daemonSpec, shimSpec, runnerSpec, jobSpec, fetchSpec, samplerSpec,
}

func main() {
	var err error
	switch {
	case len(os.Args) > 3 && os.Args[1] == process.SandboxCommand:
		err = process.ExecSandboxed(os.Args[2], os.Args[3:])
	case len(os.Args) == 2 && os.Args[1] == remote.RelayCommand:
		err = remote.Serve(func(caller *remote.Caller) int { return runProgram(caller.Args, caller) })
	default:
		os.Exit(runProgram(os.Args, nil))
	}
	if err != nil {
		logProgress("error: %v", err)
		os.Exit(exitFailure)
	}
}

// runProgram executes the command line args and prints its response. caller is nil unless a remote client sent args.
func runProgram(args []string, caller *remote.Caller) (exitCode int) {
	// --json is read before parsing, so that a usage error is printed as JSON too.
	ownArgs := args
	if end := slices.Index(args, "--"); end >= 0 {
		ownArgs = args[:end]
	}
	r := &response{isJSON: slices.Contains(ownArgs, "--json")}
	if err := newApp(r, caller).Run(context.Background(), args); err != nil {
		r.setError(err)
	}
	r.printOutput()
	return r.exitCode
}

func newApp(r *response, caller *remote.Caller) *cli.Command {
	app := &cli.Command{
		Name: programName, Usage: "measures and verifies the changes of an agent that makes SGLang Diffusion faster",
		Flags: newCommonFlags(), Version: workspace.GetProgramVersion(),
		Description: "Examples:\n  " + programName + " demo\n  " + programName + " launch --help\n\n" +
			"Exit codes: 0 success, 1 failure, 2 invalid usage or input, 3 not allowed in the campaign's state,\n4 rejected, inconclusive or mismatch, 8 still running.",
		Action: func(_ context.Context, c *cli.Command) error {
			if c.Args().Present() {
				return campaign.BadInput("unknown command %q. Did you mean %q?", c.Args().First(), cli.SuggestCommand(c.VisibleCommands(), c.Args().First()))
			}
			return errors.Join(cli.ShowRootCommandHelp(c), campaign.BadInput("a command is required"))
		},
		OnUsageError: wrapUsageError, ExitErrHandler: func(context.Context, *cli.Command, error) {}, DisableSliceFlagSeparator: true,
	}
	if r.isJSON {
		app.Writer = os.Stderr
	}
	for _, spec := range commandSpecs {
		app.Commands = append(app.Commands, spec.buildCommand(r, caller))
	}
	return app
}

func wrapUsageError(_ context.Context, c *cli.Command, err error, _ bool) error {
	return campaign.BadInput("%v; see %s --help", err, c.FullName())
}
