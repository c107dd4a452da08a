package executor

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyAnEnclosingAllocationsVariablesAreUnset(t *testing.T) {
	environ := []string{"SLURM_CONF=/etc/slurm.conf", "SLURM_CLUSTERS=a", "SLURM_ACCOUNT=lab", "SLURM_MEM_PER_NODE=1", "SRUN_CPUS_PER_TASK=2", "PATH=/bin"}
	assert.Empty(t, listAllocationVariables(environ), "outside an allocation they are the user's defaults")
	for _, jobVariable := range []string{"SLURM_JOB_ID", "SLURM_JOBID"} {
		assert.Equal(t, []string{"SLURM_MEM_PER_NODE", "SRUN_CPUS_PER_TASK", jobVariable}, listAllocationVariables(append(environ, jobVariable+"=7")))
	}
}
