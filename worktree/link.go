package worktree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
)

// A linked worktree has a .git file that names its administrative directory in the repository, whose gitdir file points
// back. Both paths are relative here, so that a campaign can be moved or copied. Git before 2.48 cannot resolve a relative
// gitdir and would prune the worktree, so every worktree is locked.

const linkPrefix = "gitdir: "

// addWorktree creates dir as a linked worktree at commit.
func (r Repository) addWorktree(dir, commit string) error {
	// It gets its name only when it is whole: missing files would pass for the agent's edits.
	partialDir := dir + ".partial"
	adminDir := filepath.Join(r.Dir, "worktrees", filepath.Base(partialDir))
	if err := errors.Join(os.RemoveAll(partialDir), os.RemoveAll(adminDir)); err != nil {
		return err
	}
	if err := r.git().run("worktree", "add", "--quiet", "--detach", "--lock", "--force", "--force", partialDir, commit); err != nil {
		return err
	}
	if err := writeLinks(partialDir, filepath.Base(dir), adminDir); err != nil {
		return err
	}
	return os.Rename(partialDir, dir)
}

// findAdminDir returns the administrative directory in r for dir's .git file, which may name r's path before a move.
func (r Repository) findAdminDir(dir string) (adminDir string, isLinked bool) {
	content, _ := os.ReadFile(filepath.Join(dir, ".git")) // empty if it is missing or a directory
	target, hasPrefix := strings.CutPrefix(strings.TrimSpace(string(content)), linkPrefix)
	suffix := filepath.Join(filepath.Base(r.Dir), "worktrees", filepath.Base(target))
	return filepath.Join(filepath.Dir(r.Dir), suffix), hasPrefix && strings.HasSuffix(target, "/"+suffix)
}

// Relink links the worktree dir to r by relative paths. It does nothing if dir is not a campaign's linked worktree.
func (r Repository) Relink(dir string) error {
	adminDir, isLinked := r.findAdminDir(dir)
	if !isLinked {
		return nil
	}
	if err := os.MkdirAll(adminDir, 0o755); err != nil {
		return err
	}
	return writeLinks(dir, filepath.Base(dir), adminDir)
}

// writeLinks links dir and adminDir. name is dir's base name once it is complete.
func writeLinks(dir, name, adminDir string) error {
	realDir, dirErr := filepath.EvalSymlinks(dir)
	realAdminDir, adminErr := filepath.EvalSymlinks(adminDir)
	if err := errors.Join(dirErr, adminErr); err != nil {
		return err
	}
	link, linkErr := filepath.Rel(realDir, realAdminDir)
	backLink, backErr := filepath.Rel(realAdminDir, filepath.Join(filepath.Dir(realDir), name, ".git"))
	if err := errors.Join(linkErr, backErr); err != nil {
		return err
	}
	for _, file := range []struct{ path, line string }{
		{filepath.Join(adminDir, "locked"), "managed by sgl-diffusion-engine"},
		{filepath.Join(adminDir, "commondir"), "../.."},
		{filepath.Join(adminDir, "gitdir"), backLink},
		{filepath.Join(dir, ".git"), linkPrefix + link},
	} {
		content := file.line + "\n"
		if current, _ := os.ReadFile(file.path); string(current) == content {
			continue
		}
		if err := renameio.WriteFile(file.path, []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// repairLink is Relink, and also restores HEAD and the index at commit if git worktree prune has removed them.
func (r Repository) repairLink(dir, commit string) error {
	if err := r.Relink(dir); err != nil {
		return err
	}
	adminDir, isLinked := r.findAdminDir(dir)
	headPath := filepath.Join(adminDir, "HEAD")
	if _, err := os.Stat(headPath); !isLinked || !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	// HEAD is written last, so that an interrupted repair is repeated.
	indexWriter := git{dir: r.Dir, env: []string{"GIT_INDEX_FILE=" + filepath.Join(adminDir, "index")}}
	if err := indexWriter.run("read-tree", commit); err != nil {
		return err
	}
	return renameio.WriteFile(headPath, []byte(commit+"\n"), 0o644)
}
