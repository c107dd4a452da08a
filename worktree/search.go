package worktree

import "strings"

// HasWord reports whether a text file of commit holds word, between characters that are no part of a word.
// The word reaches git on stdin, so that no process list shows it.
func (r Repository) HasWord(commit, word string) bool {
	if strings.ContainsAny(word, "\n\x00") {
		return false // git would take each line as a pattern of its own
	}
	return git{dir: r.Dir, stdin: []byte(word)}.run("grep", "--quiet", "-I", "-F", "-w", "-f", "-", commit) == nil
}
