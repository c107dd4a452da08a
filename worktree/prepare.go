package worktree

import (
	"errors"
	"os"
	"path/filepath"
)

// Prepare makes an agent's worktree before it is claimed.
func (r Repository) Prepare(dir, commit string) error {
	return errors.Join(r.ExcludeFiles(), r.addWorktree(dir, commit))
}

// RefreshIndex refreshes the index of a worktree from Prepare, so that the first claim and snapshot do not read every file.
// Git trusts a file's time stamp only if it is older than the index, so the call must follow Prepare after a delay.
func (r Repository) RefreshIndex(dir string) error {
	worktree := git{dir: dir}
	if err := worktree.run("update-index", "-q", "--refresh", "--force-write-index"); err != nil {
		return err
	}
	own, err := worktree.readText("rev-parse", "--absolute-git-dir")
	if err != nil {
		return err
	}
	// A link keeps the index's own time, and git replaces an index whole.
	_ = os.Link(filepath.Join(own, "index"), r.getIndexPath(dir)) // without it the first snapshot is only slower
	return nil
}

// ApplyPreviousStack applies what lies between two commits of another campaign's repository to the worktree dir, three-way.
// Conflicting text files hold conflict markers; ListSavedFiles returns the carried version of the others.
func (r Repository) ApplyPreviousStack(dir string, from Repository, base, snapshot string) (conflicts []string, err error) {
	if err := r.fetch(from.Dir, formatSnapshotRef(snapshot), false); err != nil {
		return nil, err
	}
	whole, err := r.git().readText("commit-tree", snapshot+"^{tree}", "-p", base, "-m", "The stack of an earlier campaign")
	if err != nil {
		return nil, err
	}
	if err := r.Relink(dir); err != nil {
		return nil, err
	}
	if err := saveObstructingFiles(dir, "HEAD", whole); err != nil {
		return nil, err
	}
	if conflicts, err = applyEdits(dir, whole); err != nil {
		return nil, err
	}
	return conflicts, git{dir: dir}.run("reset", "--quiet")
}
