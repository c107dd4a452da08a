// Package doctor checks what a campaign needs from its machine, and gives a fix for each failed check.
package doctor

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/device"
	"sgl-diffusion-engine/controller/engine"
	"sgl-diffusion-engine/controller/executor"
	"sgl-diffusion-engine/controller/process"
	"sgl-diffusion-engine/controller/secret"
)

// The results of a check. A campaign runs despite a warning.
const (
	OK      = "ok"
	Warning = "warning"
	Failed  = "failed"
)

// Check is the result of testing one requirement.
type Check struct {
	Name   string `json:"name"`
	Result string `json:"result"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// NewCheck returns a passed check with detail if err is nil, and otherwise one with the result severity and with fix.
func NewCheck(name, detail string, err error, severity, fix string) Check {
	if err != nil {
		return Check{name, severity, secret.RedactMessage(err.Error()), fix}
	}
	return Check{Name: name, Result: OK, Detail: detail}
}

// Subject is the installation to check.
type Subject struct {
	Engine  engine.Engine
	Runtime campaign.Runtime
	// Checkout holds the SGLang to import. Without one, the installed package is tried.
	Checkout string
	Dir      string // the campaign directory, which need not exist
}

func runCommand(program string, args ...string) (string, error) {
	output, err := exec.Command(program, args...).Output()
	return strings.TrimSpace(string(output)), err
}

// RunChecks performs every check, even after one has failed.
func RunChecks(subject Subject) []Check {
	runtime := subject.Runtime
	git, err := runCommand("git", "--version")
	checks := []Check{NewCheck("git", git, err, Failed, "Install git 2.31 or later.")}
	pythonVersion, err := runCommand(runtime.Python[0], "--version")
	checks = append(checks, NewCheck("python", pythonVersion+" at "+runtime.Python[0], err, Failed, "Activate SGLang's environment, or give --python."))

	platform, engineChecks := subject.Engine.CheckInstallation(runtime, subject.Checkout)
	for _, check := range engineChecks {
		severity := Failed
		if check.IsOptional {
			severity = Warning
		}
		checks = append(checks, NewCheck(check.Name, check.Detail, check.Err, severity, check.Fix))
	}
	if runtime.Slurm != nil {
		checks = append(checks, NewCheck("slurm", "the cluster accepts the job's options", executor.CheckSlurm(*runtime.Slurm), Failed, "Check that srun accepts slurm.partition, slurm.time and slurm.args on this machine."))
	} else {
		checks = append(checks, checkNVML(cmp.Or(platform, runtime.Platform)))
	}
	return append(checks, CheckStorage(subject.Dir)...)
}

func checkNVML(platform string) Check {
	if platform != "" && platform != campaign.CUDA {
		return Check{Name: "nvml", Result: OK, Detail: "not needed on " + platform}
	}
	severity := Warning
	if platform == campaign.CUDA {
		severity = Failed
	}
	reading, err := device.ReadWhenIdle(nil)
	return NewCheck("nvml", fmt.Sprintf("%d devices", len(reading)), err, severity,
		"CUDA campaigns require NVML. Check that nvidia-smi works on this machine, and use a build of this program with cgo.")
}

// CheckStorage checks the disk that holds dir.
func CheckStorage(dir string) []Check {
	const recommendedBytes = 10 << 30
	storage := process.InspectStorage(dir)
	errorIf := func(isPresent bool, format string, args ...any) error {
		if isPresent {
			return fmt.Errorf(format, args...)
		}
		return nil
	}
	free := fmt.Sprintf("%.1f GB are free at %s", float64(storage.FreeBytes)/(1<<30), dir)
	space := NewCheck("disk", free, errorIf(storage.FreeBytes < recommendedBytes, "only %s", free), Warning, "10 GB are recommended for checkouts and outputs. Free disk space, or set run_root.")
	if err := process.CheckFreeSpace(dir, os.TempDir()); err != nil {
		space = NewCheck("disk", "", err, Failed, "Free space, or set run_root or TMPDIR.")
	}
	return []Check{
		space,
		NewCheck("local storage", "no network file system", errorIf(storage.Network != "", "%s is on a network file system (%s)", dir, storage.Network), Warning,
			"Only one machine may use the campaign at a time. A local run_root is safer and faster."),
		NewCheck("lasting storage", "the file system is persistent", errorIf(storage.Ephemeral != "", "%s is on an ephemeral file system (%s)", dir, storage.Ephemeral), Warning,
			"Set run_root or --campaign to a mounted volume."),
	}
}
