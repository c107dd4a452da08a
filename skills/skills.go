// Package skills carries the agent's skill inside the program.
package skills

import (
	"bytes"
	_ "embed"
	"os"
	"path/filepath"
)

//go:embed sglang-diffusion-auto-optimize/SKILL.md
var text []byte

// Install writes the skill under a runtime's directory of skills. A file that differs may hold the user's edits,
// and is kept under another name.
func Install(root string) (path, kept string, err error) {
	path = filepath.Join(root, "sglang-diffusion-auto-optimize", "SKILL.md")
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", "", err
	}
	if earlier, missing := os.ReadFile(path); missing == nil && !bytes.Equal(earlier, text) {
		kept = path + ".before"
		if err := os.WriteFile(kept, earlier, 0o644); err != nil {
			return "", "", err
		}
	}
	return path, kept, os.WriteFile(path, text, 0o644)
}
