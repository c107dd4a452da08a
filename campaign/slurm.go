package campaign

import (
	"slices"
	"strconv"
	"strings"
)

// Slurm says how to ask a cluster for the one node that a run needs.
type Slurm struct {
	Partition string `json:"partition"`
	// GPUs defaults to the count in Args, or else the command's. With 0, runs use the CPU.
	GPUs *int     `json:"gpus"`
	Time Scalar   `json:"time"`
	Args []Scalar `json:"args"` // further options of srun
}

// IsConfigured reports whether a request says anything about Slurm.
func (s Slurm) IsConfigured() bool {
	return s.Partition != "" || s.GPUs != nil || s.Time != "" || len(s.Args) > 0
}

func (s Slurm) check() error {
	if s.IsConfigured() && (s.Partition == "" || s.Time == "" || s.GPUs != nil && *s.GPUs < 0) {
		return BadInput("Slurm needs a partition and the time of a job, such as 2:00:00, which has to cover two runs; gpus must be 0 or more")
	}
	return nil
}

// ResolveGPUCount returns the GPU count of each job, for a command that uses requiredCount. It refuses a count that is too small.
func (s Slurm) ResolveGPUCount(requiredCount int) (int, error) {
	gpuCount, isInArgs := s.CountGPUsInArgs()
	isCPUOnly := s.GPUs != nil && *s.GPUs == 0
	switch {
	case isInArgs && s.GPUs != nil && (gpuCount < *s.GPUs || isCPUOnly && gpuCount > 0):
		return 0, BadInput("slurm.gpus is %d, and slurm.args request %d GPUs; remove one of the two", *s.GPUs, gpuCount)
	case !isInArgs && s.GPUs != nil:
		gpuCount = *s.GPUs
	case !isInArgs:
		gpuCount = requiredCount
	}
	if !isCPUOnly && gpuCount < requiredCount {
		return 0, BadInput("the command uses %d GPUs, and the job asks for %d", requiredCount, gpuCount)
	}
	return gpuCount, nil
}

// WithCPUs returns a copy whose jobs request cpuCount CPUs.
func (s Slurm) WithCPUs(cpuCount int) Slurm {
	s.Args = slices.Concat(s.Args, []Scalar{Scalar("--cpus-per-task=" + strconv.Itoa(cpuCount))})
	return s
}

// Options are those of srun. The user's come first, so that they cannot ask for a second node or task.
// srun reads only its last --gres, so all generic resources are merged into one.
func (s Slurm) Options() []string {
	gres, options := s.extractGres()
	options = append(options, "--nodes=1", "--ntasks=1", "--export=ALL", "--partition="+s.Partition, "--time="+string(s.Time))
	_, isInArgs := s.CountGPUsInArgs()
	if !isInArgs && s.GPUs != nil && *s.GPUs > 0 {
		gres = slices.DeleteFunc(gres, func(entry string) bool { return entry == "" || strings.EqualFold(entry, "none") })
		gres = append(gres, "gpu:"+strconv.Itoa(*s.GPUs))
	}
	if len(gres) > 0 {
		options = append(options, "--gres="+strings.Join(gres, ","))
	}
	return options
}
