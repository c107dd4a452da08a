package worktree

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// makeLinksAbsolute gives each worktree the links that git worktree add writes.
const makeLinksAbsolute = `for dir in worktrees/kernel checkout; do
	admin="$PWD/source.git/worktrees/${dir##*/}.partial"
	echo "gitdir: $admin" > "$dir/.git"; echo "$PWD/$dir/.git" > "$admin/gitdir"; rm "$admin/locked"
done`

const agentGitCommands = `git worktree prune; git worktree repair; echo mine > text; git commit --quiet --all --message mine; git gc --quiet`

func TestACopyLeavesTheOriginalUnchanged(t *testing.T) {
	for _, links := range []string{"relative", "absolute"} {
		t.Run(links, func(t *testing.T) {
			original := newFixture(t)
			stack := original.commitChange(`echo stack > pkg/a.py`)
			require.NoError(t, original.Checkout(filepath.Join(original.root, "checkout"), original.locked))
			if links == "absolute" {
				original.runShell(original.root, makeLinksAbsolute)
			}
			const listDigests = `find . -type f -exec cksum {} + | sort`
			expected := original.runShell(original.root, listDigests)
			original.runShell(original.root, "cp -a . ../copy")
			copied := original.at(filepath.Join(original.root, "..", "copy"))

			require.NoError(t, copied.Checkout(filepath.Join(copied.root, "checkout"), stack))
			if links == "absolute" {
				copied.handTo(stack)
			}
			copied.runShell(copied.worktreeDir, agentGitCommands)
			assert.Equal(t, "stack", copied.runShell(copied.root, "git -C checkout show HEAD:pkg/a.py"))
			assert.Equal(t, expected, original.runShell(original.root, listDigests))
		})
	}
}

func TestAMovedWorktreeKeepsItsEdits(t *testing.T) {
	for name, c := range map[string]struct{ beforeMove, afterMove string }{
		"relative":            {"", "git -C worktrees/kernel worktree prune; git -C worktrees/kernel status"},
		"absolute":            {makeLinksAbsolute, ""},
		"absolute and pruned": {makeLinksAbsolute, "git -C source.git worktree prune"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			stack := f.commitChange(`echo stack > pkg/a.py`)
			require.NoError(t, f.Checkout(filepath.Join(f.root, "checkout"), f.locked))
			f.runShell(f.root, "echo mine > worktrees/kernel/text\n"+c.beforeMove)
			require.NoError(t, os.Rename(f.root, f.root+"-moved"))
			f = f.at(f.root + "-moved")
			f.runShell(f.root, c.afterMove)

			require.NoError(t, f.Checkout(filepath.Join(f.root, "checkout"), stack))
			require.NoError(t, f.Prepare(filepath.Join(f.root, "worktrees", "cache"), stack))
			assert.Empty(t, f.handTo(stack))
			assert.Equal(t, "M text", f.runShell(f.worktreeDir, "git status --short"))
			assert.Equal(t, "stack\nstack", f.runShell(f.root, "cat checkout/pkg/a.py worktrees/kernel/pkg/a.py"))
		})
	}
}
