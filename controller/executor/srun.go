package executor

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence/runlog"
)

// BuildSrunArgs returns the words that start a job. sbatch would write the environment, secrets included, to the cluster's disk.
func BuildSrunArgs(slurm campaign.Slurm, options ...string) []string {
	argv := []string{"env"}
	for _, name := range listAllocationVariables(os.Environ()) {
		argv = append(argv, "-u", name)
	}
	return slices.Concat(argv, []string{"srun"}, slurm.Options(), options)
}

// clusterVariables locate the cluster and identify the user to it. They describe no allocation.
var clusterVariables = []string{"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT", "SLURM_SACK_SOCKET", "SLURM_ACCOUNT"}

// listAllocationVariables returns the names in environ that belong to an enclosing allocation, if there is one.
// With them, srun would start a step of that allocation, or apply its memory, CPU and GPU options to the new job.
func listAllocationVariables(environ []string) (names []string) {
	for _, entry := range environ {
		name, _, _ := strings.Cut(entry, "=")
		if (strings.HasPrefix(name, "SLURM_") || strings.HasPrefix(name, "SRUN_")) && !slices.Contains(clusterVariables, name) {
			names = append(names, name)
		}
	}
	if !slices.Contains(names, "SLURM_JOB_ID") && !slices.Contains(names, "SLURM_JOBID") {
		return nil
	}
	return names
}

const maxCPUsPerGPU = 8

// FindCPUCount returns the largest CPU count, up to maxCPUsPerGPU for each GPU, that the cluster accepts for a job, or 0.
// Slurm's default is one CPU, which SGLang's processes, the compilers and the shim would share.
func FindCPUCount(slurm campaign.Slurm, gpuCount int) int {
	for cpusPerGPU := maxCPUsPerGPU; cpusPerGPU > 0; cpusPerGPU-- {
		cpuCount := cpusPerGPU * max(1, gpuCount)
		if CheckSlurm(slurm.WithCPUs(cpuCount)) == nil {
			return cpuCount
		}
	}
	return 0
}

// CheckSlurm asks the cluster whether it would take a job.
func CheckSlurm(slurm campaign.Slurm) error {
	argv := BuildSrunArgs(slurm, "--test-only", "true")
	if output, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("the cluster refuses the job: %s", runlog.GetLastLines(err.Error()+"\n"+string(output), 2))
	}
	return nil
}
