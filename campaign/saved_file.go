package campaign

// SavedKind is what the agent had done at the path of a SavedFile.
type SavedKind string

// SavedFile is the agent's version of a file or directory that could not be merged. Paths are relative to the worktree.
type SavedFile struct {
	Path    string    `json:"path"`
	Kind    SavedKind `json:"kind"`
	SavedAs string    `json:"saved_as"`
}

// The kinds of SavedFile.
const (
	Edited  SavedKind = "edited"  // the conflict cannot hold markers
	Deleted SavedKind = "deleted" // the stack changed the file; the saved file is empty
	Ignored SavedKind = "ignored" // git ignored it, and the stack needs its path
)
