package worktree

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
)

// Git's file modes.
const (
	regularMode    = "100644"
	executableMode = "100755"
	symlinkMode    = "120000"
)

// indexEntry is one version of a path. The zero value means that the version lacks the path.
type indexEntry struct{ mode, blob string }

func (e indexEntry) isRegular() bool { return e.mode == regularMode || e.mode == executableMode }
func (e indexEntry) isBlob() bool    { return e.isRegular() || e.mode == symlinkMode }

// displacedSuffix is what git appends to the name of the applied commit's file if a directory or symlink has that path.
var displacedSuffix = regexp.MustCompile(`~[0-9a-f]{4,} \([^/]*\)(_\d+)?$`)

// listChangedPaths returns the paths that differ between two commits with one of the statuses, as in --diff-filter.
func listChangedPaths(g git, from, to, statuses string) ([]string, error) {
	return g.readPaths("diff-tree", "-r", "-z", "--name-only", "--diff-filter="+statuses, from, to, "--")
}

// applyEdits is cherryPick for the agent's edits. It saves the agent's side of each conflict that holds no markers.
func applyEdits(dir, commit string) (conflicts []string, err error) {
	unmerged, err := cherryPick(dir, commit)
	if err != nil {
		return nil, err
	}
	for _, path := range unmerged {
		if err := saveAgentSide(dir, path); err != nil {
			return nil, err
		}
		conflicts = append(conflicts, displacedSuffix.ReplaceAllString(path, ""))
	}
	return slices.Compact(conflicts), nil
}

func saveAgentSide(dir, path string) error {
	lines, err := git{dir: dir}.readPaths("--literal-pathspecs", "ls-files", "-z", "--unmerged", "--", path)
	if err != nil {
		return err
	}
	stages := map[string]indexEntry{}
	for _, line := range lines {
		header, name, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(header); name == path {
			stages[fields[2]] = indexEntry{fields[0], fields[1]}
		}
	}
	base, stack, agent := stages["1"], stages["2"], stages["3"]
	switch {
	case base.isBlob() && stack.isBlob() && agent == indexEntry{}:
		return saveVersion(dir, strings.TrimSuffix(path, "~HEAD"), campaign.Deleted, stack)
	case !agent.isBlob():
		return nil
	case stack.isRegular() && agent.isRegular() && hasMarkers(dir, path, stack):
		return nil
	}
	originalPath := displacedSuffix.ReplaceAllString(path, "")
	if err := saveVersion(dir, originalPath, campaign.Edited, agent); err != nil || originalPath == path {
		return err
	}
	return os.Remove(filepath.Join(dir, path))
}

// hasMarkers reports whether git merged a regular file as text. Otherwise it leaves the stack's version unchanged.
func hasMarkers(dir, path string, stack indexEntry) bool {
	merged, readErr := os.ReadFile(filepath.Join(dir, path))
	original, gitErr := git{dir: dir}.readBytes("cat-file", "blob", stack.blob)
	return readErr == nil && gitErr == nil && !bytes.Equal(merged, original)
}

// saveLaterEdits saves the files of the snapshot current that are in neither journaled nor target.
// The agent may have written them after an interrupted claim, whose repetition resets the worktree.
func saveLaterEdits(dir, current, journaled, target string) error {
	worktree := git{dir: dir}
	sinceJournal, err := listChangedPaths(worktree, journaled, current, "AMT")
	if err != nil {
		return err
	}
	sinceTarget, err := listChangedPaths(worktree, target, current, "AMT")
	if err != nil {
		return err
	}
	for _, path := range sinceJournal {
		if !slices.Contains(sinceTarget, path) || displacedSuffix.MatchString(path) {
			continue
		}
		line, err := worktree.readText("--literal-pathspecs", "ls-tree", current, "--", path)
		if err != nil {
			return err
		}
		fields := strings.Fields(line) // mode, type, object, path
		if version := (indexEntry{fields[0], fields[2]}); version.isBlob() {
			if err := saveVersion(dir, path, campaign.Edited, version); err != nil {
				return err
			}
		}
	}
	return nil
}

// saveObstructingFiles saves the files in dir that the commit current lacks and that checking out target would overwrite.
func saveObstructingFiles(dir, current, target string) error {
	added, err := listChangedPaths(git{dir: dir}, current, target, "A")
	if err != nil {
		return err
	}
	removed, err := listChangedPaths(git{dir: dir}, current, target, "D")
	if err != nil {
		return err
	}
	for _, path := range added {
		obstruction := findObstruction(dir, path)
		if obstruction == "" || obstruction == path && hasCommittedContent(dir, path, target) {
			continue
		}
		if err := saveUntracked(dir, obstruction, removed); err != nil {
			return err
		}
	}
	return nil
}

// hasCommittedContent reports whether path in dir is a regular file with the content that it has in commit.
func hasCommittedContent(dir, path, commit string) bool {
	if info, err := os.Lstat(filepath.Join(dir, path)); err != nil || !info.Mode().IsRegular() {
		return false
	}
	actual, hashErr := git{dir: dir}.readText("hash-object", "--", path)
	committed, parseErr := git{dir: dir}.readText("rev-parse", commit+":"+path)
	return hashErr == nil && parseErr == nil && actual == committed
}

// findObstruction returns path if it exists in dir, or its ancestor that is not a directory, or "".
func findObstruction(dir, path string) (prefix string) {
	for name := range strings.SplitSeq(path, "/") {
		prefix = filepath.Join(prefix, name)
		info, err := os.Lstat(filepath.Join(dir, prefix))
		if err != nil {
			return ""
		}
		if !info.IsDir() {
			break
		}
	}
	return prefix
}

// saveUntracked saves path, except for bytecode and for what tracked lists at or below it.
func saveUntracked(dir, path string, tracked []string) error {
	if slices.Contains(tracked, path) || filepath.Base(path) == "__pycache__" {
		return nil
	}
	if !slices.ContainsFunc(tracked, func(name string) bool { return strings.HasPrefix(name, path+"/") }) {
		return saveIgnoredFile(dir, path)
	}
	entries, err := os.ReadDir(filepath.Join(dir, path))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := saveUntracked(dir, filepath.Join(path, entry.Name()), tracked); err != nil {
			return err
		}
	}
	return nil
}
