package worktree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"sgl-diffusion-engine/campaign"
)

// UpdateWorktree creates or updates the agent's worktree dir at the commit to. Edits in dir against the commit from are carried over,
// and conflicting text files get conflict markers. Files that cannot be merged are saved: see ListSavedFiles.
// It calls crashPoint at each step at which the edits are not all in dir.
func (r Repository) UpdateWorktree(dir, from, to string, crashPoint func(name string)) (conflicts []string, err error) {
	// This ref keeps the edits for as long as the directory does not, so that a claim which was killed can be repeated.
	journal := "refs/handing/" + filepath.Base(dir)
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Join(r.git().run("update-ref", "-d", journal), r.Prepare(dir, to))
	}
	if err := r.repairLink(dir, from); err != nil {
		return nil, err
	}
	edits, _ := r.git().readText("rev-parse", "--quiet", "--verify", journal) // empty without one
	worktree := git{dir: dir}
	switch head, _ := worktree.readText("rev-parse", "HEAD"); { // empty if the agent has broken it
	case edits != "":
	case from == to && (head == to || head == ""):
		return nil, nil
	case from == to:
		// The files hold an accepted candidate that has joined the stack. Git in the worktree must not show it as an edit, or undo it.
		return nil, worktree.run("reset", "--quiet", to)
	case head == from && !r.hasDeletionConflict(dir, from, to) && worktree.run("checkout", "--quiet", "--no-overwrite-ignore", "--detach", to) == nil:
		return nil, nil // the edits and the stack's touch different files
	}
	snapshot, err := r.Snapshot(dir, from, "Edits kept from an earlier claim")
	if err != nil {
		return nil, err
	}
	if edits == "" {
		edits = snapshot.Commit
	} else if err := saveLaterEdits(dir, snapshot.Commit, edits, to); err != nil {
		return nil, err
	}
	if err := saveObstructingFiles(dir, snapshot.Commit, to); err != nil {
		return nil, err
	}
	// The first reset makes git own the new files, so that the second removes them.
	for _, args := range [][]string{{"update-ref", journal, edits}, {"reset", "--quiet", snapshot.Commit}, {"reset", "--quiet", "--hard", to}} {
		if err := worktree.run(args...); err != nil {
			return nil, err
		}
	}
	crashPoint("edits-set-aside")
	if conflicts, err = applyEdits(dir, edits); err != nil {
		return nil, fmt.Errorf("applying the worktree's edits, which are saved in commit %s: %w", edits, err)
	}
	crashPoint("edits-applied")
	return conflicts, errors.Join(worktree.run("reset", "--quiet"), worktree.run("update-ref", "-d", journal))
}

// hasDeletionConflict reports whether dir lacks a file that differs between from and to. git checkout would restore it silently.
func (r Repository) hasDeletionConflict(dir, from, to string) bool {
	modified, err := listChangedPaths(r.git(), from, to, "MT")
	return err != nil || slices.ContainsFunc(modified, func(path string) bool {
		_, err := os.Lstat(filepath.Join(dir, path))
		return err != nil
	})
}

var excludedNames = []string{campaign.DeliveryFile, campaign.WorkOrderFile, campaign.ScratchDir}

// ExcludeFiles keeps the controller's own files, and paths, out of git's view in every worktree.
func (r Repository) ExcludeFiles(paths ...string) error {
	if err := os.MkdirAll(filepath.Join(r.Dir, "info"), 0o700); err != nil {
		return err
	}
	file := filepath.Join(r.Dir, "info", "exclude")
	existing, _ := os.ReadFile(file) // a new repository has none
	patterns := append(strings.Split(strings.TrimSpace(string(existing)), "\n"), "__pycache__/")
	for _, path := range slices.Concat(excludedNames, paths) {
		patterns = append(patterns, "/"+globCharacter.ReplaceAllString(path, `\$0`))
	}
	slices.Sort(patterns)
	return renameio.WriteFile(file, []byte(strings.Join(slices.Compact(patterns), "\n")+"\n"), 0o600)
}

var globCharacter = regexp.MustCompile(`[*?[\\]`)

// newSnapshotGit returns git for the agent's directory with an index of the controller's own, so that nothing the agent stages,
// commits or marks as unchanged alters a snapshot.
func (r Repository) newSnapshotGit(dir string) git {
	return git{dir: dir, env: []string{"GIT_DIR=" + r.Dir, "GIT_WORK_TREE=" + dir, "GIT_INDEX_FILE=" + r.getIndexPath(dir)}}
}

func (r Repository) getIndexPath(dir string) string {
	return filepath.Join(r.Dir, "index-"+filepath.Base(dir))
}

// checkSize refuses a stray checkpoint before git spends minutes on compressing it.
func checkSize(snapshotGit git) error {
	paths, err := snapshotGit.readPaths("ls-files", "-z", "--modified", "--others", "--exclude-standard")
	var size int64
	for _, path := range paths {
		if info, err := os.Lstat(filepath.Join(snapshotGit.dir, path)); err == nil {
			size += info.Size()
		}
		if size > MaxChangeBytes {
			return newTooLargeError(path)
		}
	}
	return err
}

// Snapshot commits the files of the agent's directory on top of parent.
func (r Repository) Snapshot(dir, parent, message string) (Snapshot, error) {
	if err := r.Relink(dir); err != nil {
		return Snapshot{}, err
	}
	snapshotGit := r.newSnapshotGit(dir)
	// A git that was killed leaves its lock. Snapshots are taken one at a time, so no other holds it.
	if err := os.RemoveAll(r.getIndexPath(dir) + ".lock"); err != nil {
		return Snapshot{}, err
	}
	// read-tree keeps the time stamps of unchanged entries, so only edited files are read again.
	if err := snapshotGit.run("read-tree", "--reset", parent); err != nil {
		return Snapshot{}, err
	}
	if err := checkSize(snapshotGit); err != nil {
		return Snapshot{}, err
	}
	for _, args := range [][]string{
		{"add", "--all"},
		slices.Concat([]string{"rm", "--quiet", "-r", "--force", "--cached", "--ignore-unmatch", "--"}, excludedNames),
	} {
		if err := snapshotGit.run(args...); err != nil {
			return Snapshot{}, err
		}
	}
	return commitIndex(snapshotGit, parent, message)
}

// Ignored lists the files that the last snapshot left out because git ignores them.
func (r Repository) Ignored(dir string) ([]string, error) {
	args := []string{"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", ".", ":(exclude,glob)**/__pycache__/**"}
	for _, name := range excludedNames {
		args = append(args, ":(exclude)"+name)
	}
	return r.newSnapshotGit(dir).readPaths(args...)
}
