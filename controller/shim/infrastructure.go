package shim

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/sys/unix"

	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/evidence/runlog"
)

// readOOMKillCount returns the kernel's count of the processes that it killed for memory, in any control group.
func readOOMKillCount() string {
	counters, _ := os.ReadFile("/proc/vmstat") // without it, no kill is attributed to memory
	_, rest, _ := strings.Cut(string(counters), "\noom_kill ")
	count, _, _ := strings.Cut(rest, "\n")
	return count
}

// findInfrastructureError says why the run has to be repeated and not evaluated, or returns "".
func (r *runner) findInfrastructureError() string {
	record := &r.record
	var baselineGPU *evidence.GPUReport
	if r.baseline != nil && r.Reference != nil {
		baselineGPU = &r.baseline.GPU
	}
	if disturbance := cmp.Or(r.findGPUMismatch(), record.GPU.FindDisturbance(baselineGPU)); disturbance != "" {
		return disturbance
	}
	if record.Failure == "" {
		return ""
	}
	cause := r.findInfrastructureCause(record.Failure, record.Log)
	if cause == "" && runlog.WasKilled(record.Failure) {
		record.Failure = "it ran out of the machine's memory: " + record.Failure
	}
	return cause
}

var deniedPathPattern = regexp.MustCompile(`Permission denied: '(/[^']+)'`)

// findInfrastructureCause says why a failure of the workload is not its own fault, or returns "".
func (r *runner) findInfrastructureCause(failure, log string) string {
	if runlog.WasKilled(failure) {
		if readOOMKillCount() == r.oomKillCount {
			return "its workload was killed from outside: " + failure
		}
		return ""
	}
	// The sandbox allows what exists at its start, so the next run can read a directory that this one has created.
	if match := deniedPathPattern.FindStringSubmatch(failure + "\n" + log); match != nil && r.record.IsSandboxed {
		path, pathErr := filepath.EvalSymlinks(match[1])
		campaignDir, dirErr := filepath.EvalSymlinks(r.handle.Dir)
		if pathErr == nil && dirErr == nil && !strings.HasPrefix(path, campaignDir+"/") && unix.Access(path, unix.R_OK|unix.W_OK) == nil {
			return "the sandbox denied " + path + ", which was created after the run had started. SGL_DIFFUSION_SANDBOX=off turns the sandbox off"
		}
	}
	return runlog.FindInfrastructureError(failure + "\n" + log)
}

// findGPUMismatch says how a cluster node's GPUs differ from the baseline's, or returns "".
func (r *runner) findGPUMismatch() string {
	if r.baseline == nil || len(r.baseline.GPU.Devices) == 0 || len(r.record.GPU.Devices) == 0 {
		return ""
	}
	if actual, expected := r.record.GPU.Devices[0].Name, r.baseline.GPU.Devices[0].Name; actual != expected {
		return fmt.Sprintf("it was given %s, and the baseline had %s. Add a --constraint to the request's slurm.args", actual, expected)
	}
	return ""
}
