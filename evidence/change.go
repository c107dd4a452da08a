package evidence

// Change is the evidence of one snapshot: how it differs from its parent.
type Change struct {
	Manifest
	Edits   []Edit   `json:"edits"`
	Ignored []string `json:"ignored"` // files in the worktree that git ignores
	// UnknownCitations say, for each citation that the locked sources do not contain, the reason.
	UnknownCitations []string `json:"unknown_citations"`
	// CampaignDir is the campaign directory at the time of the snapshot, which no change may mention.
	CampaignDir string `json:"folder"`
}

// Edit is one path that differs from the candidate's parent. A rename is two edits: a removal and an addition.
type Edit struct {
	Path string `json:"path"`
	// Cosmetic says that only Python comments or layout changed.
	Cosmetic    bool     `json:"cosmetic,omitempty"`
	Removed     bool     `json:"removed,omitempty"`
	SyntaxError string   `json:"syntax_error,omitempty"`
	Link        string   `json:"link,omitempty"` // a symlink's target
	Repository  bool     `json:"repository,omitempty"`
	AddedLines  []string `json:"added_lines"`
}

// Files sealed beside a change.
const (
	DiffFile  = "change.diff"  // against the parent
	PatchFile = "sglang.patch" // against the locked commit
)
