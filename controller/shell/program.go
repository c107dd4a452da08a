package shell

import (
	"path/filepath"

	"sgl-diffusion-engine/campaign"
)

// IsInterpreter reports whether program names a Python interpreter.
func IsInterpreter(program string) bool { return pythonName.MatchString(filepath.Base(program)) }

// refuseLauncher names the flag of this program that replaces a launcher such as docker or srun.
func refuseLauncher(program string) error {
	var advice string
	switch filepath.Base(program) {
	case "docker", "podman", "nerdctl":
		advice = "start the container, give its name as --container NAME, and pass the command that runs inside it"
	case "srun", "sbatch", "salloc":
		advice = "give --slurm-partition, --slurm-time and each further option as --slurm-arg, and pass the command that the job runs"
	case "ssh":
		advice = "give the machine as --host ALIAS, and pass the command that runs there"
	case "torchrun", "mpirun":
		advice = "SGLang starts its own workers, so run it with python and give --num-gpus"
	case "conda", "mamba", "micromamba", "uv", "poetry", "source", ".":
		advice = "activate the environment before launch, or give the full path of its python"
	case "numactl", "taskset", "nice":
		advice = "put it in front of each sgl-diffusion-engine command instead; runs inherit its settings"
	default:
		return nil
	}
	return campaign.BadInput("a command that starts with %s cannot be frozen: %s", filepath.Base(program), advice)
}
