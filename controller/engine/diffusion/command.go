package diffusion

import (
	"path/filepath"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/shell"
)

// The two entry points that can be frozen.
const (
	Benchmark = "benchmark"
	Generate  = "generate"
)

const (
	benchmarkModule = "sglang.multimodal_gen.benchmarks.bench_offline_throughput"
	// BenchmarkPath is where a checkout holds the offline benchmark.
	BenchmarkPath      = campaign.PackageRoot + "sglang/multimodal_gen/benchmarks/bench_offline_throughput.py"
	manifestReaderPath = campaign.PackageRoot + "sglang/multimodal_gen/benchmarks/request_manifest.py"

	workingForms = "Two forms work:\n  python -m " + benchmarkModule + " --model-path MODEL …\n  sglang generate --model-path MODEL …"
)

// FormatCommand returns the command with the interpreter that it was found to mean.
func (Engine) FormatCommand(c shell.Command, runtime campaign.Runtime) (argv []campaign.Scalar) {
	entry := []string{"-m", benchmarkModule}
	if c.Entry == Generate {
		entry = []string{"-m", "sglang.cli.main", "generate"}
	}
	for _, word := range slices.Concat(runtime.Python, entry, c.Args) {
		argv = append(argv, campaign.Scalar(word))
	}
	return argv
}

// RecognizeCommand sets Entry for the offline benchmark or sglang generate, and removes the entry point from Args.
func (Engine) RecognizeCommand(command shell.Command) (shell.Command, error) {
	cutPrefix := func(prefix ...string) bool {
		matches := len(command.Args) >= len(prefix) && slices.Equal(command.Args[:len(prefix)], prefix)
		if matches {
			command.Args = append([]string(nil), command.Args[len(prefix):]...)
		}
		return matches
	}
	isPython := shell.IsInterpreter(command.Program)
	runsBenchmarkFile := isPython && len(command.Args) > 0 && filepath.Base(command.Args[0]) == filepath.Base(BenchmarkPath)
	switch {
	case filepath.Base(command.Program) == "sglang" && cutPrefix("generate"), isPython && cutPrefix("-m", "sglang.cli.main", "generate"):
		command.Entry = Generate
	case runsBenchmarkFile && cutPrefix(command.Args[0]), isPython && cutPrefix("-m", benchmarkModule):
		command.Entry = Benchmark
	case slices.ContainsFunc(command.Args, func(word string) bool { return strings.Contains(word, "bench_serving") }):
		return command, campaign.BadInput("the serving benchmark needs a live server and keeps no outputs to compare. %s", workingForms)
	default:
		return command, campaign.BadInput("the command runs %s with no supported entry point; run any preparation yourself first. %s", command.Program, workingForms)
	}
	return command, nil
}

// ListRequiredFiles returns the benchmark, and the part of it that the exported command relies on.
func (Engine) ListRequiredFiles() []string { return []string{BenchmarkPath, manifestReaderPath} }
