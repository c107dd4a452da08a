// Package demo provides a miniature engine, and a scripted agent that runs a campaign on it through the public commands.
package demo

import (
	"embed"
	"io/fs"
	"os"

	"sgl-diffusion-engine/worktree"
)

//go:embed all:engine
var engine embed.FS

// Command is the miniature's benchmark. With -S, Python sees no installed package: not even a real SGLang.
const Command = "python3 -S python/sglang/multimodal_gen/benchmarks/bench_offline_throughput.py --model-path miniature/waves --width 32 --height 32"

// WriteEngine makes dir a git repository that contains the miniature.
func WriteEngine(dir string) error {
	files, err := fs.Sub(engine, "engine")
	if err != nil {
		return err
	}
	if err := os.CopyFS(dir, files); err != nil {
		return err
	}
	return worktree.Init(dir, "Add the miniature engine")
}
