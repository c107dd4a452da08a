package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// Repository is the controller's bare clone.
type Repository struct{ Dir string }

func (r Repository) git() git { return git{dir: r.Dir} }

func (r Repository) readTree(commit string) (*object.Tree, error) {
	repository, err := gogit.PlainOpen(r.Dir)
	if err != nil {
		return nil, err
	}
	found, err := repository.CommitObject(plumbing.NewHash(commit))
	if err != nil {
		return nil, fmt.Errorf("commit %s: %w", commit, err)
	}
	return found.Tree()
}

// HasPath reports whether a commit has a file or directory at path.
func (r Repository) HasPath(commit, path string) (bool, error) {
	tree, err := r.readTree(commit)
	if err != nil {
		return false, err
	}
	_, err = tree.FindEntry(path)
	return err == nil, nil
}

// Version is a file as one commit has it. Mode is 0 where the commit lacks it.
type Version struct {
	Mode    filemode.FileMode
	Content []byte
}

// FileChange is one path that differs between two commits. A rename is a removal and an addition.
type FileChange struct {
	Path          string
	Before, After Version
}

// MaxChangeBytes limits the total size of the changed files, before and after the change.
const MaxChangeBytes = 64 << 20

// ErrTooLarge marks a change that exceeds MaxChangeBytes.
var ErrTooLarge = errors.New("the change is too large")

func newTooLargeError(path string) error {
	return fmt.Errorf("%w at %s: the changed files exceed the limit of %d MB. Put large files under scratch/, as artifacts", ErrTooLarge, path, MaxChangeBytes>>20)
}

// Changes reads the files that differ between two commits.
func (r Repository) Changes(from, to string) ([]FileChange, error) {
	limit := int64(MaxChangeBytes)
	before, err := r.readTree(from)
	if err != nil {
		return nil, err
	}
	after, err := r.readTree(to)
	if err != nil {
		return nil, err
	}
	differences, err := object.DiffTreeWithOptions(context.Background(), before, after, nil)
	if err != nil {
		return nil, err
	}
	read := func(entry object.ChangeEntry) (Version, error) {
		if entry.Name == "" || !entry.TreeEntry.Mode.IsFile() {
			return Version{Mode: entry.TreeEntry.Mode}, nil
		}
		file, err := entry.Tree.TreeEntryFile(&entry.TreeEntry)
		if err != nil {
			return Version{}, err
		}
		limit -= file.Size
		if limit < 0 {
			return Version{}, newTooLargeError(entry.Name)
		}
		content, err := file.Contents()
		return Version{file.Mode, []byte(content)}, err
	}
	changes := make([]FileChange, len(differences))
	for i, difference := range differences {
		changes[i].Path = max(difference.From.Name, difference.To.Name) // equal, or one is empty
		if changes[i].Before, err = read(difference.From); err != nil {
			return nil, err
		}
		if changes[i].After, err = read(difference.To); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

// Patch returns what git apply needs to turn one commit into another.
func (r Repository) Patch(from, to string) ([]byte, error) {
	return r.git().readBytes("diff-tree", "--patch", "--binary", "--full-index", "--find-renames", from, to)
}

// Snapshot names a recorded tree.
type Snapshot struct{ Commit, Tree string }

// commitIndex commits the index, and gives the commit a ref so that nothing collects it.
func commitIndex(g git, parent, message string) (snapshot Snapshot, err error) {
	if snapshot.Tree, err = g.readText("write-tree"); err != nil {
		return snapshot, err
	}
	g.stdin = []byte(message)
	if snapshot.Commit, err = g.readText("commit-tree", snapshot.Tree, "-p", parent); err != nil {
		return snapshot, err
	}
	return snapshot, g.run("update-ref", formatSnapshotRef(snapshot.Commit), snapshot.Commit)
}

// PruneSnapshots deletes every snapshot whose commit is not in kept, and the objects that nothing else refers to.
func (r Repository) PruneSnapshots(kept []string) error {
	commits, err := r.git().readText("for-each-ref", "--format=%(objectname)", formatSnapshotRef(""))
	if err != nil {
		return err
	}
	deletion := r.git()
	for commit := range strings.FieldsSeq(commits) {
		if !slices.Contains(kept, commit) {
			deletion.stdin = fmt.Appendln(deletion.stdin, "delete", formatSnapshotRef(commit))
		}
	}
	if err := deletion.run("update-ref", "--stdin"); err != nil {
		return err
	}
	return r.git().run("prune", "--expire=now")
}

func formatSnapshotRef(commit string) string { return "refs/snapshots/" + commit }

// CreatePatchedRepository makes dir a repository that shares nothing with r, holding the locked commit with patch applied.
// It returns the tree that this gives.
func (r Repository) CreatePatchedRepository(dir string, patch []byte) (tree string, err error) {
	checkout := git{dir: dir}
	ready := filepath.Join(dir, ".git", "ready")
	isBaseline := len(patch) == 0
	if _, err := os.Stat(ready); err != nil || resetCheckout(dir, "refs/base", isBaseline) != nil {
		if err := os.RemoveAll(dir); err != nil {
			return "", err
		}
		if err := (git{}).run("init", "--quiet", "--template=", dir); err != nil {
			return "", err
		}
		if err := checkout.run("fetch", "--quiet", "--depth=1", "--", r.Dir, lockedRef+":refs/base"); err != nil {
			return "", err
		}
		if err := errors.Join(resetCheckout(dir, "refs/base", isBaseline), os.WriteFile(ready, nil, 0o600)); err != nil {
			return "", err
		}
	}
	if !isBaseline {
		if err := (git{dir: dir, stdin: patch}).run("apply", "--index", "--whitespace=nowarn"); err != nil {
			return "", err
		}
	}
	if err := removeStaleBytecode(dir, "refs/base"); err != nil {
		return "", err
	}
	return checkout.readText("write-tree")
}
