package snapshot

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/engine/python"
	"sgl-diffusion-engine/controller/workspace"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/worktree"
)

// separateByDataFiles returns key, unless a run of that key opened a file as data that commit has changed.
// The key ignores comments and documents, and such a commit must not share the run.
func separateByDataFiles(home workspace.Workspace, state campaign.State, key, commit string) (string, error) {
	for _, run := range state.Runs {
		ranCommit := state.GetCandidate(run.Candidate).Build.Commit
		if run.Key != key || run.Result == nil || ranCommit == commit {
			continue
		}
		record := &evidence.Record{}
		if err := home.GetArchive().ReadDocument(evidence.GetRunDir(run.ID), run.Result.Digest, record); err != nil {
			return "", err
		}
		changes, err := home.GetRepository().Changes(ranCommit, commit)
		if err != nil {
			return "", err
		}
		digests := map[string]string{}
		for _, file := range changes {
			if slices.Contains(record.Access.DataFiles, file.Path) {
				digests[file.Path] = campaign.Digest(file.After.Content)
			}
		}
		if len(digests) > 0 {
			return separateByDataFiles(home, state, campaign.DigestValues(key, digests), commit)
		}
	}
	return key, nil
}

// syntaxTrees maps Python sources to their fingerprints.
type syntaxTrees map[string]python.Fingerprint

func isPython(path string, version worktree.Version) bool {
	return strings.HasSuffix(path, ".py") && version.Mode.IsFile() && version.Mode != filemode.Symlink
}

func parseSources(runtime campaign.Runtime, files []worktree.FileChange) (syntaxTrees, error) {
	trees := syntaxTrees{}
	var sources [][]byte
	for _, file := range files {
		for _, version := range []worktree.Version{file.Before, file.After} {
			if _, seen := trees[string(version.Content)]; !seen && isPython(file.Path, version) {
				trees[string(version.Content)], sources = python.Fingerprint{}, append(sources, version.Content)
			}
		}
	}
	fingerprints, err := python.ComputeFingerprints(runtime, sources)
	for i, fingerprint := range fingerprints {
		trees[string(sources[i])] = fingerprint
	}
	return trees, err
}

// digestMeaning is equal for two versions of a file that a run cannot tell apart.
func (t syntaxTrees) digestMeaning(path string, version worktree.Version) string {
	switch {
	case !strings.HasPrefix(path, campaign.PackageRoot) && (strings.HasSuffix(path, ".md") || strings.HasSuffix(path, ".rst")):
		return ""
	case isPython(path, version):
		return t[string(version.Content)].Digest
	}
	return version.Mode.String() + campaign.Digest(version.Content)
}

func (t syntaxTrees) computeKey(againstBase []worktree.FileChange, build campaign.Build) string {
	differences := map[string]string{}
	for _, file := range againstBase {
		if meaning := t.digestMeaning(file.Path, file.After); meaning != t.digestMeaning(file.Path, file.Before) {
			differences[file.Path] = meaning
		}
	}
	if len(differences) == 0 && build.DigestSetup() == (campaign.Build{}).DigestSetup() {
		return campaign.BaseKey
	}
	return campaign.DigestValues(differences, build.DigestSetup())
}

func (t syntaxTrees) describeEdit(file worktree.FileChange) evidence.Edit {
	edit := evidence.Edit{
		Path: file.Path, Cosmetic: t.digestMeaning(file.Path, file.Before) == t.digestMeaning(file.Path, file.After),
		Removed: file.After.Mode == filemode.Empty, Repository: file.After.Mode == filemode.Submodule,
	}
	if file.After.Mode == filemode.Symlink {
		edit.Link = string(file.After.Content)
	}
	if isPython(file.Path, file.After) {
		edit.SyntaxError = t[string(file.After.Content)].Error
	}
	if bytes.IndexByte(file.After.Content, 0) >= 0 {
		return edit
	}
	before := map[string]bool{}
	for line := range strings.Lines(string(file.Before.Content)) {
		before[strings.TrimSpace(line)] = true
	}
	for line := range strings.Lines(string(file.After.Content)) {
		line = strings.TrimSpace(line)
		if !before[line] {
			edit.AddedLines = append(edit.AddedLines, line)
		}
	}
	return edit
}
