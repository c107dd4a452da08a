package worktree

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// fixture is a campaign directory with a locked commit and one agent worktree.
type fixture struct {
	*testing.T
	Repository
	root, worktreeDir, locked string
}

func newFixture(t *testing.T) fixture {
	t.Helper()
	f := fixture{T: t}.at(filepath.Join(t.TempDir(), "campaign"))
	source := t.TempDir()
	f.runShell(source, `mkdir pkg; echo a > pkg/a.py; echo b > pkg/b.py; echo text > text; printf '\0base' > binary; ln -s base link; echo '*.log' > .gitignore`)
	require.NoError(t, Init(source, "base"))
	var err error
	f.locked, _, err = f.Lock(Source{Checkout: source, Ref: "HEAD"})
	require.NoError(t, err)
	require.NoError(t, f.Prepare(f.worktreeDir, f.locked))
	return f
}

// at returns the fixture with its campaign directory at root.
func (f fixture) at(root string) fixture {
	f.root, f.Dir, f.worktreeDir = root, filepath.Join(root, "source.git"), filepath.Join(root, "worktrees", "kernel")
	return f
}

func (f fixture) runShell(dir, script string) string {
	f.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir, command.Env = dir, append(os.Environ(), fixedIdentityEnv...)
	output, err := command.CombinedOutput()
	require.NoError(f, err, "%s\n%s", script, output)
	return strings.TrimSpace(string(output))
}

// commitChange returns a commit on top of the locked one with the changes that script makes, to ignored files too.
func (f fixture) commitChange(script string) string {
	f.Helper()
	dir := filepath.Join(f.root, "worktrees", "other")
	require.NoError(f, f.Checkout(dir, f.locked))
	f.runShell(dir, script+"; git add --all --force")
	snapshot, err := commitIndex(git{dir: dir}, f.locked, "change")
	require.NoError(f, err)
	return snapshot.Commit
}

func (f fixture) handTo(commit string) (conflicts []string) {
	f.Helper()
	conflicts, err := f.UpdateWorktree(f.worktreeDir, f.locked, commit, func(string) {})
	require.NoError(f, err)
	return conflicts
}
