package diffusion

import (
	"context"
	"embed"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"sgl-diffusion-engine/campaign"
)

//go:embed python/*.py
var scripts embed.FS

// buildScriptCommand writes the embedded Python to a new directory under dir, and returns the command for one of its files.
func buildScriptCommand(ctx context.Context, runtime campaign.Runtime, dir, name string, args ...string) (*exec.Cmd, error) {
	sources, err := fs.Sub(scripts, "python")
	if err != nil {
		return nil, err
	}
	dir = filepath.Join(dir, "driver")
	argv := slices.Concat(runtime.Python[1:], []string{filepath.Join(dir, name)}, args)
	return exec.CommandContext(ctx, runtime.Python[0], argv...), os.CopyFS(dir, sources)
}
