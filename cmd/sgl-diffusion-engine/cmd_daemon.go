package main

import (
	"log/slog"
	"os"

	"github.com/urfave/cli/v3"

	"sgl-diffusion-engine/controller/daemon"
	"sgl-diffusion-engine/controller/device"
	"sgl-diffusion-engine/controller/executor"
	"sgl-diffusion-engine/controller/shim"
	"sgl-diffusion-engine/controller/workspace"
)

// The controller starts these internal commands. They print no response.
var (
	daemonSpec = commandSpec{name: workspace.DaemonCommand, isHidden: true, handler: handler{run: runDaemon}}
	fetchSpec  = commandSpec{name: workspace.FetchCommand, isHidden: true, handler: handler{run: runFetch}}
	shimSpec   = commandSpec{name: executor.ShimCommand, isHidden: true, flags: newRunFlags(), handler: handler{run: runShim}}
	jobSpec    = commandSpec{name: executor.JobCommand, isHidden: true, flags: newRunFlags(), handler: handler{run: runJob}}

	runnerSpec  = commandSpec{name: shim.RunnerCommand, isHidden: true, isCampaignOptional: true, handler: handler{run: runRunner}}
	samplerSpec = commandSpec{name: device.SamplerCommand, isHidden: true, isCampaignOptional: true, handler: handler{run: runSampler}}
)

func newRunFlags() []cli.Flag { return []cli.Flag{&cli.StringSliceFlag{Name: "run", Required: true}} }

func runDaemon(inv *invocation) error {
	return daemon.Serve(inv.ctx, inv.campaign.Workspace, slog.New(slog.NewJSONHandler(os.Stderr, nil)).With("pid", os.Getpid()))
}

func runFetch(inv *invocation) error { return inv.campaign.FetchInBackground() }

func runShim(inv *invocation) error {
	return executor.ServeShim(inv.ctx, inv.campaign.Dir, inv.StringSlice("run"))
}

func runJob(inv *invocation) error {
	return executor.ServeJob(inv.ctx, inv.campaign.Dir, inv.StringSlice("run"))
}

func runRunner(inv *invocation) error { return shim.ServeRun(inv.ctx, os.Stdin, os.Stdout) }

func runSampler(*invocation) error { return device.ServeReadings(os.Stdout) }
