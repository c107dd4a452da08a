package worktree

import (
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// bytecodeFile, in a checkout's git directory, holds its trustedBytecode.
const bytecodeFile = "trusted-bytecode.json"

// trustedBytecode identifies the bytecode that was written while a checkout held the locked tree. The zero value trusts none.
type trustedBytecode struct {
	// IsBaseline means that the checkout holds the locked tree, so all of its bytecode is trusted.
	IsBaseline bool `json:"is_baseline"`
	// ChangeTimes maps each trusted path to its ctime in nanoseconds. Unlike mtime, a writer cannot restore it.
	ChangeTimes map[string]int64 `json:"change_times"`
}

// pruneBytecode removes the untrusted bytecode of the cleaned checkout dir, and records what is trusted from now on.
// The record is durable before any run starts in dir, so no later kill can leave a candidate's bytecode trusted.
func pruneBytecode(dir string, isBaseline bool) error {
	checkout := git{dir: dir}
	gitDir, err := checkout.readText("rev-parse", "--absolute-git-dir")
	if err != nil {
		return err
	}
	recordPath := filepath.Join(gitDir, bytecodeFile)
	var previous trustedBytecode
	if data, err := os.ReadFile(recordPath); err == nil {
		_ = json.Unmarshal(data, &previous) // invalid JSON leaves the zero value
	}
	if previous.IsBaseline && isBaseline {
		return nil
	}
	untracked, err := checkout.readPaths("ls-files", "-z", "--others")
	if err != nil {
		return err
	}
	next := trustedBytecode{IsBaseline: isBaseline, ChangeTimes: map[string]int64{}}
	for _, name := range untracked {
		var stat unix.Stat_t
		err := unix.Lstat(filepath.Join(dir, name), &stat)
		if err == nil && (previous.IsBaseline || previous.ChangeTimes[name] == stat.Ctim.Nano()) {
			next.ChangeTimes[name] = stat.Ctim.Nano()
		} else if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	data, err := json.Marshal(next)
	if err != nil {
		return err
	}
	return renameio.WriteFile(recordPath, data, 0o600)
}

// removeStaleBytecode removes the bytecode of the sources in dir that differ from commit. Python compares only
// a source's size and its mtime in whole seconds, which two quick checkouts can share.
func removeStaleBytecode(dir, commit string) error {
	changed, err := git{dir: dir}.readPaths("diff-index", "--name-only", "-z", commit, "--")
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir) // a symlink must not lead the removal out of dir
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }() // it holds no buffered data
	for _, source := range changed {
		module, isPython := strings.CutSuffix(path.Base(source), ".py")
		if !isPython {
			continue
		}
		cacheDir := path.Join(path.Dir(source), "__pycache__")
		entries, _ := fs.ReadDir(root.FS(), cacheDir) // without the directory there is no bytecode
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), module+".") {
				continue
			}
			if err := root.RemoveAll(path.Join(cacheDir, entry.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}
