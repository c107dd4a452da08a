package controller

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/device"
	"sgl-diffusion-engine/controller/engine/python"
	"sgl-diffusion-engine/controller/executor"
	"sgl-diffusion-engine/controller/process"
	"sgl-diffusion-engine/controller/shell"
	"sgl-diffusion-engine/controller/shim"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/evidence/archive"
)

// Exec runs the agent's own command in the open worktree, under the devices' lease, and returns its exit code.
// The caller sets the command's streams. Nothing that it starts outlives it, to slow a later run.
// With withDevices, the time for which it holds them is charged to the budget.
func (c Campaign) Exec(argv []string, withDevices bool, connect func(*exec.Cmd), waiting func()) (exitCode int, err error) {
	state, err := c.LoadState()
	if err != nil {
		return 0, err
	}
	if err := state.CheckOpenClaim(); err != nil {
		return 0, err
	}
	if !withDevices {
		state.LaunchConfig.Runtime = withoutDevices(state.LaunchConfig.Runtime)
	} else if err := state.CheckBudget(); err != nil {
		return 0, err
	}
	if err := device.MarkProcesses(c.Dir, "exec"); err != nil {
		return 0, err
	}
	runtime, dir := state.LaunchConfig.Runtime, c.GetWorktreeDir(state.Claim.Technique)
	if err := c.checkWorktree(state.Claim.Technique); err != nil {
		return 0, err
	}
	if err := c.copyBuiltFiles(runtime, dir); err != nil {
		return 0, err
	}
	environ, err := c.buildExecEnviron(state)
	if err != nil {
		return 0, err
	}
	lease, err := device.WaitForLease(c.Dir, runtime, func() bool { waiting(); return true })
	if err != nil {
		return 0, err
	}
	defer lease.Release()
	if err := process.AdoptOrphans(); err != nil {
		return 0, err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if withDevices {
		meter, startErr := c.startExecMeter(execChargeInterval)
		if startErr != nil {
			return 0, startErr
		}
		defer func() { err = errors.Join(err, meter.stop()) }()
		if runtime.Slurm != nil {
			argv = append(executor.BuildSrunArgs(*runtime.Slurm, "--job-name=sgl-exec"), meter.wrapJobCommand(argv)...)
		}
	}
	defer process.KillDescendants(0)
	// The shell looks the program up on the workload's PATH, and not on this process's.
	command := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", `exec "$@"`, "exec"}, argv...)...)
	command.Dir, command.Env, command.WaitDelay = dir, environ, time.Second
	command.SysProcAttr = process.EndsWithParent(syscall.SIGKILL)
	if runtime.Slurm != nil {
		// srun gives its job up on this signal.
		command.SysProcAttr, command.Cancel = process.EndsWithParent(syscall.SIGTERM), func() error { return command.Process.Signal(syscall.SIGTERM) }
	}
	connect(command)
	if err := command.Run(); command.ProcessState == nil {
		return 0, err
	}
	if status, _ := command.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return command.ProcessState.ExitCode(), nil
}

// copyBuiltFiles gives a worktree the built files that it lacks. They are copies, since the agent may rebuild them.
func (c Campaign) copyBuiltFiles(runtime campaign.Runtime, dir string) (err error) {
	var paths []string
	for _, file := range runtime.BuiltFiles {
		paths = append(paths, file.Path)
	}
	if err := c.GetRepository().ExcludeFiles(paths...); err != nil {
		return err
	}
	for _, file := range runtime.BuiltFiles {
		if _, statErr := os.Lstat(filepath.Join(dir, file.Path)); statErr != nil {
			err = errors.Join(err, archive.CopyFile(c.GetPath(evidence.GetArtifactPath(file.Digest)), filepath.Join(dir, file.Path), 0o755))
		}
	}
	return err
}

func withoutDevices(runtime campaign.Runtime) campaign.Runtime {
	runtime.Devices, runtime.Slurm, runtime.Env = nil, nil, campaign.Overlay(runtime.Env, campaign.Env{"CUDA_VISIBLE_DEVICES": ""})
	return runtime
}

func (c Campaign) buildExecEnviron(state campaign.State) ([]string, error) {
	runtime, technique := state.LaunchConfig.Runtime, state.Claim.Technique
	// A delivery that is not finished yet may still name packages.
	delivery, _ := c.readDelivery(technique, "")
	build := state.GetCandidate(state.Claim.Parent).Build.With(campaign.Delivery{Packages: delivery.PinnedPackages()}, nil)
	overlay, err := shim.InstallOverlay(context.Background(), c.GetPath(shim.OverlayDir), runtime, build.Packages)
	if err != nil {
		return nil, errors.Join(campaign.BadInput("the delivery's packages could not be installed"), err)
	}
	return shell.SetVariables(os.Environ(), campaign.Overlay(runtime.Env, python.GetImportVariables(runtime, c.GetWorktreeDir(technique), overlay), campaign.Env{
		"PATH": campaign.Scalar(filepath.Dir(runtime.Python[0])+string(filepath.ListSeparator)) + runtime.Env["PATH"],
	})), nil
}
