package worktree

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// Text returns a file of a commit.
func (r Repository) Text(commit, path string) (string, error) {
	const maxBytes = 8 << 20
	tree, err := r.readTree(commit)
	if err != nil {
		return "", err
	}
	file, err := tree.File(path)
	if err != nil {
		return "", errors.New("it is not a file")
	}
	if binary, _ := file.IsBinary(); binary || file.Size > maxBytes {
		return "", fmt.Errorf("it is not text of at most %d MB", maxBytes>>20)
	}
	return file.Contents()
}

// Match is a line of a file.
type Match struct {
	Path string
	Line int
	Text string
}

// Grep returns the lines that hold any of the words, in any case, in the files that the pathspecs select.
// The git binary does this on all cores, which go-git does not.
func (r Repository) Grep(commit string, words, pathspecs []string) (matches []Match, err error) {
	args := []string{"grep", "-I", "-i", "-F", "-n", "-z"}
	for _, word := range words {
		args = append(args, "-e", word)
	}
	output, err := r.git().readBytes(slices.Concat(args, []string{commit, "--"}, pathspecs)...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return nil, nil
	}
	for line := range strings.Lines(string(output)) {
		if fields := strings.SplitN(line, "\x00", 3); len(fields) == 3 {
			number, _ := strconv.Atoi(fields[1]) // git prints a number
			matches = append(matches, Match{strings.TrimPrefix(fields[0], commit+":"), number, fields[2]})
		}
	}
	return matches, err
}

// Commit is an entry of the history.
type Commit struct {
	Hash    string   `json:"commit"`
	Date    string   `json:"date"`
	Subject string   `json:"subject"`
	Files   []string `json:"files"`
}

// Log lists the commits that changed a directory, newest first. Commits without a parent are left out: they add everything.
func (r Repository) Log(commit, directory string) (commits []Commit, err error) {
	output, err := r.git().readText("log", "--min-parents=1", "--no-merges", "--no-renames", "--name-only", "--format=%x00%H%n%as%n%s", commit, "--", directory)
	for _, entry := range strings.Split(output, "\x00")[1:] {
		if lines := strings.Split(strings.TrimSpace(entry), "\n"); len(lines) > 4 {
			commits = append(commits, Commit{lines[0], lines[1], lines[2], lines[4:]})
		}
	}
	return commits, err
}

// Hunks returns a commit's changed lines in the files that a pathspec selects.
func (r Repository) Hunks(commit, pathspec string) (string, error) {
	return r.git().readText("diff-tree", "--patch", "--unified=0", commit, "--", pathspec)
}
