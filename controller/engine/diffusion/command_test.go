package diffusion

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/shell"
)

func parse(text string) (shell.Command, error) {
	script, err := shell.ReadScript(text, []string{"MODEL=/models/wan"})
	if err != nil {
		return shell.Command{}, err
	}
	command, err := shell.ParseCommand(script.Words)
	if err != nil {
		return command, err
	}
	return Engine{}.RecognizeCommand(command)
}

func TestCommandsAsPeoplePasteThem(t *testing.T) {
	for text, expected := range map[string]shell.Command{
		"CUDA_VISIBLE_DEVICES=0 python\n" + BenchmarkPath + "\n--model-path m\n": {
			Env: campaign.Env{"CUDA_VISIBLE_DEVICES": "0"}, Program: "python", Entry: Benchmark, Args: []string{"--model-path", "m"},
		},
		"python3 -u -m " + benchmarkModule + " \\\r\n  --model-path=$MODEL \\ \n  --api-key abc": {
			Env: campaign.Env{}, Program: "python3", Options: []string{"-u"}, Entry: Benchmark, Args: []string{"--model-path=/models/wan"}, Dropped: []string{"--api-key"},
		},
		"timeout -k 10 600 python -W ignore -Xdev -m sglang.cli.main generate --seed 1": {
			Env: campaign.Env{}, Program: "python", Options: []string{"-W", "ignore", "-Xdev"}, Entry: Generate, Args: []string{"--seed", "1"}, Wrappers: []string{"timeout"},
		},
		`$ A='x y' sglang generate --prompt "A potter's wheel" --negative-prompt=" " # slow`: {
			Env: campaign.Env{"A": "x y"}, Program: "sglang", Entry: Generate, Args: []string{"--prompt", "A potter's wheel", "--negative-prompt= "},
		},
	} {
		command, err := parse(text)
		require.NoError(t, err, text)
		assert.Equal(t, expected, command)
	}
}

func TestCommandsThatCannotBeFrozen(t *testing.T) {
	for text, cause := range map[string]string{
		"": "names no benchmark",
		"python3 -m sglang.multimodal_gen.benchmarks.bench_serving": "live server",
		"python3 run_presets.py --model wan":                        "Two forms work",
		"sglang generate --model-path $ABSENT":                      "$ABSENT, which is not set",
		"sglang generate --model-path $(cat model)":                 "runs another command",
		"cat prompts | sglang generate":                             "pipes another program's output",
		"sglang generate --seed 1 && sglang generate --seed 2":      "a second time",
		"for seed in 1 2; do sglang generate; done":                 "a loop",
		"docker run --gpus all image sglang generate":               "--container NAME",
		"sudo docker exec box sglang generate":                      "--container NAME",
		"A=1 srun -p gpu sglang generate":                           "--slurm-partition",
		"module load cuda && sglang generate":                       "runs module before the benchmark",
		"env -u A sglang generate":                                  "the option -u of env",
		"ssh box sglang generate":                                   "--host ALIAS",
	} {
		_, err := parse(text)
		assert.ErrorContains(t, err, cause)
	}
}

func FuzzCommand(f *testing.F) {
	f.Add("A=1 python -m " + benchmarkModule + " --model-path ${MODEL:-x} \\\n --api-key=k")
	f.Add("$ sglang generate --prompt 'a b'")
	f.Fuzz(func(t *testing.T, text string) {
		if command, err := parse(text); err == nil {
			assert.Contains(t, []string{Benchmark, Generate}, command.Entry)
			assert.NotContains(t, command.Args, "--api-key")
		}
	})
}
