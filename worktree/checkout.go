package worktree

import (
	"errors"
	"os"
	"strings"
)

// Checkout makes dir hold exactly the commit. Only the locked commit's bytecode for unchanged sources survives,
// since without it SGLang takes twice as long to import.
func (r Repository) Checkout(dir, commit string) error {
	trees, err := r.git().readText("rev-parse", commit+"^{tree}", lockedRef+"^{tree}")
	if err != nil {
		return err
	}
	tree, lockedTree, _ := strings.Cut(trees, "\n")
	return r.checkOut(dir, commit, tree == lockedTree)
}

// checkOut is Checkout. isBaseline says that dir holds the locked tree until the next call.
func (r Repository) checkOut(dir, commit string, isBaseline bool) error {
	if _, isLinked := r.findAdminDir(dir); isLinked && r.Relink(dir) == nil && resetCheckout(dir, commit, isBaseline) == nil {
		return nil
	}
	// Whatever a crash left of it can be made again.
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := r.addWorktree(dir, commit); err != nil {
		return err
	}
	return pruneBytecode(dir, isBaseline)
}

func resetCheckout(dir, commit string, isBaseline bool) error {
	if err := removeStaleBytecode(dir, commit); err != nil {
		return err
	}
	checkout := git{dir: dir}
	if err := checkout.run("reset", "--quiet", "--hard", commit); err != nil {
		return err
	}
	if err := checkout.run("clean", "--quiet", "-ffdx", "--exclude=**/__pycache__/*.pyc"); err != nil {
		return err
	}
	return pruneBytecode(dir, isBaseline)
}

// cherryPick applies a commit's change to the checkout, three-way, and returns the paths that conflict.
func cherryPick(dir, commit string) (conflicts []string, err error) {
	checkout := git{dir: dir}
	failure := checkout.run("cherry-pick", "--no-commit", commit)
	if failure == nil {
		return nil, nil
	}
	if conflicts, err = checkout.readPaths("diff", "--name-only", "-z", "--diff-filter=U"); len(conflicts) == 0 {
		return nil, errors.Join(failure, err)
	}
	return conflicts, nil
}

// Merge applies a snapshot's own change on top of another commit, using dir as a temporary checkout.
func (r Repository) Merge(dir, onto, commit, message string) (merged Snapshot, conflicts []string, err error) {
	if err := r.checkOut(dir, onto, false); err != nil {
		return merged, nil, err
	}
	if conflicts, err = cherryPick(dir, commit); err != nil || len(conflicts) > 0 {
		return merged, conflicts, err
	}
	if err := removeStaleBytecode(dir, onto); err != nil {
		return merged, nil, err
	}
	merged, err = commitIndex(git{dir: dir}, onto, message)
	return merged, nil, err
}
