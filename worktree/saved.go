package worktree

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"sgl-diffusion-engine/campaign"
)

// savedDir holds one directory, KIND-ID, for each saved file, with the file at its original path below it.
// The layout is the only record, so a kill cannot leave a saved file unlisted.
const savedDir = campaign.ScratchDir + "/conflicts"

// ListSavedFiles returns the saved files that the agent has not removed from the worktree dir.
func ListSavedFiles(dir string) (files []campaign.SavedFile) {
	entries, _ := os.ReadDir(filepath.Join(dir, savedDir)) // it exists only after a conflict
	for _, entry := range entries {
		kind, _, _ := strings.Cut(entry.Name(), "-")
		path := findOnlyEntry(filepath.Join(dir, savedDir, entry.Name()))
		if path != "" {
			files = append(files, campaign.SavedFile{Path: path, Kind: campaign.SavedKind(kind), SavedAs: filepath.Join(savedDir, entry.Name(), path)})
		}
	}
	return files
}

// findOnlyEntry returns the longest relative path that contains everything in dir, or "" if it leads to no file.
func findOnlyEntry(dir string) (path string) {
	for {
		entries, _ := os.ReadDir(filepath.Join(dir, path))
		switch {
		case len(entries) == 0:
			return ""
		case len(entries) > 1:
			return path
		}
		path = filepath.Join(path, entries[0].Name())
		if !entries[0].IsDir() {
			return path
		}
	}
}

// saveVersion saves a git blob as the agent's version of path. Repeating it changes nothing.
func saveVersion(dir, path string, kind campaign.SavedKind, version indexEntry) error {
	id := campaign.DigestValues(path, version.mode, version.blob)[:8]
	destination := filepath.Join(dir, savedDir, string(kind)+"-"+id, path)
	if _, err := os.Lstat(destination); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(destination), 0o755); err != nil {
		return err
	}
	if kind == campaign.Deleted {
		return os.WriteFile(destination, nil, 0o644)
	}
	content, err := git{dir: dir}.readBytes("cat-file", "blob", version.blob)
	if err != nil {
		return err
	}
	permissions := os.FileMode(0o644)
	switch version.mode {
	case symlinkMode:
		return os.Symlink(string(content), destination)
	case executableMode:
		permissions = 0o755
	}
	return renameio.WriteFile(destination, content, permissions, renameio.WithTempDir(filepath.Join(dir, savedDir)))
}

// saveIgnoredFile moves path out of the tracked tree, atomically.
func saveIgnoredFile(dir, path string) error {
	if err := os.MkdirAll(filepath.Join(dir, savedDir), 0o755); err != nil {
		return err
	}
	entryDir, err := os.MkdirTemp(filepath.Join(dir, savedDir), string(campaign.Ignored)+"-")
	if err != nil {
		return err
	}
	destination := filepath.Join(entryDir, path)
	if err := os.MkdirAll(filepath.Dir(destination), 0o755); err != nil {
		return err
	}
	return os.Rename(filepath.Join(dir, path), destination)
}
