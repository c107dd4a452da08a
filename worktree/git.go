// Package worktree keeps the controller's own clone of SGLang: the lock, checkouts, snapshots, merges and patches.
package worktree

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
)

// git runs the binary, for what go-git cannot do.
type git struct {
	dir   string
	env   []string
	stdin []byte
	// asUser keeps the user's configuration, which a fetch needs for proxies and credentials.
	asUser bool
}

var fixedConfigArgs = []string{
	"-c", "core.hooksPath=/dev/null", "-c", "core.excludesFile=/dev/null", "-c", "core.attributesFile=/dev/null",
	"-c", "core.fsmonitor=false", "-c", "core.quotePath=false", "-c", "gc.auto=0", "-c", "maintenance.auto=false",
	"-c", "core.fsyncObjectFiles=true", "-c", "checkout.workers=0",
}

var fixedIdentityEnv = []string{
	"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1",
	"GIT_AUTHOR_NAME=sgl-diffusion-engine", "GIT_AUTHOR_EMAIL=sgl-diffusion-engine@localhost",
	"GIT_COMMITTER_NAME=sgl-diffusion-engine", "GIT_COMMITTER_EMAIL=sgl-diffusion-engine@localhost",
}

// repositoryVariables would point git at the repository of whoever called this program, a hook for one.
var repositoryVariables = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"}

func (g git) readBytes(args ...string) ([]byte, error) {
	command := exec.Command("git", slices.Concat(fixedConfigArgs, args)...)
	command.Dir, command.Stdin, command.SysProcAttr = g.dir, bytes.NewReader(g.stdin), gitAttributes
	command.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(repositoryVariables, name) || !g.asUser && strings.HasPrefix(name, "GIT_") && name != "GIT_EXEC_PATH"
	})
	if !g.asUser {
		// A worktree that has lost its .git must not lead git to a repository of the user's around it.
		command.Env = append(slices.Concat(command.Env, fixedIdentityEnv), "GIT_CEILING_DIRECTORIES="+filepath.Dir(g.dir))
	}
	command.Env = slices.Concat(command.Env, []string{"GIT_TERMINAL_PROMPT=0", "LC_ALL=C"}, g.env)
	var stderr bytes.Buffer
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		return output, fmt.Errorf("git %s: %s (%w)", args[0], campaign.WithoutURLUser(strings.TrimSpace(stderr.String())), err)
	}
	return output, nil
}

func (g git) readText(args ...string) (string, error) {
	output, err := g.readBytes(args...)
	return strings.TrimSpace(string(output)), err
}

func (g git) run(args ...string) error {
	_, err := g.readBytes(args...)
	return err
}

// readPaths runs a command that prints names separated by NUL.
func (g git) readPaths(args ...string) ([]string, error) {
	output, err := g.readBytes(args...)
	return strings.FieldsFunc(string(output), func(r rune) bool { return r == 0 }), err
}

// Init makes dir a repository whose main branch holds its files.
func Init(dir, message string) error {
	for _, args := range [][]string{{"init", "--quiet", "--initial-branch=main"}, {"add", "--all"}, {"commit", "--quiet", "--message", message}} {
		if err := (git{dir: dir}).run(args...); err != nil {
			return err
		}
	}
	return nil
}
