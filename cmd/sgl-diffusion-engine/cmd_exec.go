package main

import (
	"os"
	"os/exec"
	"sync"

	"github.com/urfave/cli/v3"

	"sgl-diffusion-engine/campaign"
)

var execSpec = commandSpec{
	name: "exec", usage: "run the command after -- in the worktree, with its import path and the campaign's devices", takesArgs: true,
	detail: "Its results are never evidence, and its child processes are killed when it exits. Its device time counts toward gpu_hours.\n" +
		"With --json its stdout is redirected to stderr.",
	flags:   []cli.Flag{newBoolFlag("no-devices", "run without a GPU lease or a Slurm job, such as to read or edit files")},
	handler: newHandler(runExec),
}

type execResponse struct {
	campaignEnvelope
	ExitCode int `json:"exit_code"`
}

func runExec(inv *invocation) (*execResponse, error) {
	if !inv.Args().Present() {
		return nil, campaign.BadInput("exec requires a command, as in: exec -- python scratch/bench.py")
	}
	attachStreams := func(command *exec.Cmd) {
		command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
		if inv.isJSON {
			command.Stdout = os.Stderr
		}
	}
	logWaiting := sync.OnceFunc(func() { logProgress("waiting for the devices") })
	exitCode, err := inv.campaign.Exec(inv.Args().Slice(), !inv.Bool("no-devices"), attachStreams, logWaiting)
	if err != nil {
		return nil, err
	}
	state, err := inv.campaign.LoadState()
	if err != nil {
		return nil, err
	}
	inv.exitCode = exitCode
	inv.addState(state)
	return &execResponse{ExitCode: exitCode}, nil
}
