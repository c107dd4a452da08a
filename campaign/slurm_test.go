package campaign

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func newSlurm(args string) Slurm {
	slurm := Slurm{Partition: "gpu", Time: "5"}
	for word := range strings.FieldsSeq(args) {
		slurm.Args = append(slurm.Args, Scalar(word))
	}
	return slurm
}

func TestSlurmKeepsTheGPURequestInArgs(t *testing.T) {
	const fixedOptions = "--nodes=1 --ntasks=1 --export=ALL --partition=gpu --time=5"
	for args, expected := range map[string]string{
		"":                                "* --gres=gpu:2",
		"--gres=gpu:h100:2":               "* --gres=gpu:h100:2",
		"--gres gpu:h100:2 --mem=1G":      "--mem=1G * --gres=gpu:h100:2",
		"--gres=nvme:1":                   "* --gres=nvme:1,gpu:2",
		"--gres=gpumem:8":                 "* --gres=gpumem:8,gpu:2",
		"--gres=none":                     "* --gres=gpu:2",
		"--gres=gpu:h100:2 --gres=nvme":   "* --gres=gpu:h100:2,nvme",
		"--gres=gpu:1 --gres=gpu:2":       "* --gres=gpu:2",
		"--gres-flags=enforce-binding":    "--gres-flags=enforce-binding * --gres=gpu:2",
		"--gpus=h100:2 --gres=nvme":       "--gpus=h100:2 * --gres=nvme",
		"-G 2":                            "-G 2 *",
		"--gpus-per-node=2":               "--gpus-per-node=2 *",
		"--tres-per-task=gres/gpu:h100=2": "--tres-per-task=gres/gpu:h100=2 *",
	} {
		slurm := newSlurm(args)
		slurm.GPUs = new(2)
		assert.Equal(t, strings.Replace(expected, "*", fixedOptions, 1), strings.Join(slurm.Options(), " "), args)
	}
}

func TestSlurmResolvesTheGPUCount(t *testing.T) {
	for _, c := range []struct {
		args          string
		gpus          *int
		expected      int
		expectedError string
	}{
		{expected: 2},
		{gpus: new(0), expected: 0},
		{gpus: new(4), expected: 4},
		{args: "-G4", expected: 4},
		{args: "--gpus 1 --gpus a100:1,h100:2", expected: 3},
		{args: "--gpus-per-socket=2 --sockets-per-node=2", expected: 4},
		{args: "--gpus-per-task=4", gpus: new(2), expected: 4},
		{gpus: new(1), expectedError: "the command uses 2 GPUs, and the job asks for 1"},
		{args: "--gres=gpu:h100", expectedError: "the command uses 2 GPUs, and the job asks for 1"},
		{args: "--gres=gpu:0", expectedError: "the command uses 2 GPUs, and the job asks for 0"},
		{args: "--gres=gpu:h100:2", gpus: new(4), expectedError: "slurm.gpus is 4, and slurm.args request 2"},
		{args: "-G2", gpus: new(0), expectedError: "slurm.gpus is 0, and slurm.args request 2"},
	} {
		slurm := newSlurm(c.args)
		slurm.GPUs = c.gpus
		gpuCount, err := slurm.ResolveGPUCount(2)
		if c.expectedError != "" {
			assert.ErrorContains(t, err, c.expectedError, c.args)
			continue
		}
		assert.NoError(t, err, c.args)
		assert.Equal(t, c.expected, gpuCount, c.args)
	}
}

func TestSlurmDetectsCPUsInArgs(t *testing.T) {
	for args, expected := range map[string]bool{
		"-c4": true, "-c 4": true, "--cpus-per-task 4": true, "--cpus-per-gpu=4": true, "--mincpus=4": true, "--exclusive": true, "--tres-per-task=cpu=4": true,
		"": false, "--constraint=h100": false, "-C h100": false, "--cpu-bind=none": false, "--exclusive=user": false,
	} {
		assert.Equal(t, expected, newSlurm(args).HasCPUsInArgs(), args)
	}
}
