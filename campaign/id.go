package campaign

import "fmt"

// CandidateID identifies a build that can run: the locked commit, or a candidate by its position in the ledger.
type CandidateID int

// Base is the locked commit with no activation.
const Base CandidateID = 0

// String returns the name of the candidate in directories and messages.
func (id CandidateID) String() string { return fmt.Sprintf("c%04d", int(id)) }

// Ref returns a reference to a candidate. Base is not a candidate, and gives NoCandidate.
func (id CandidateID) Ref() CandidateRef { return CandidateRef(id) }

// CandidateRef refers to a candidate or to none. It never stands for Base.
type CandidateRef int

// NoCandidate is the CandidateRef that is not set.
const NoCandidate CandidateRef = 0

// IsSet reports whether r refers to a candidate.
func (r CandidateRef) IsSet() bool { return r != NoCandidate }

// GetID returns the candidate that r refers to. It requires r.IsSet().
func (r CandidateRef) GetID() CandidateID { return CandidateID(r) }

// PromptSetID identifies the requests of a run: the benchmark's, or those of a final verification attempt by its number.
type PromptSetID int

// BenchmarkPrompts are the requests of the frozen workload.
const BenchmarkPrompts PromptSetID = 0

// BlockID identifies the runs that share one device allocation.
type BlockID int

func formatRunID(number int) string { return fmt.Sprintf("r%04d", number) }
