// Package shell reads pasted shell commands without executing them, and writes shell words.
package shell

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
)

// ResolvePath returns path as an absolute one for a shell in dir, with ~ expanded. An empty path stays empty.
func ResolvePath(dir, path string) string {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	if path == "" {
		return ""
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// SetVariables returns environ with variables replaced or added. It may reuse the memory of environ.
func SetVariables(environ []string, variables campaign.Env) []string {
	environ = slices.DeleteFunc(environ, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		_, replaced := variables[name]
		return replaced
	})
	for name, value := range campaign.Sorted(variables) {
		environ = append(environ, name+"="+string(value))
	}
	return environ
}

// GetVariable returns the last value of name in environ, or "".
func GetVariable(environ []string, name string) (value string) {
	for _, entry := range environ {
		if rest, found := strings.CutPrefix(entry, name+"="); found {
			value = rest
		}
	}
	return value
}
