package campaign

import "slices"

// BaseKey is the key of the locked commit with no activation.
const BaseKey = "base"

// Build is all that a run executes: a tree, switched on, with its packages and artifacts.
type Build struct {
	Commit string `json:"commit"`
	Tree   string `json:"tree"`
	// Key is equal for builds that differ only in Python comments and layout. They share their runs.
	Key        string           `json:"key"`
	Activation Activation       `json:"activation"`
	Packages   []string         `json:"packages"`
	Artifacts  []SealedArtifact `json:"artifacts"`
}

// SealedArtifact is an artifact as the controller hashed it.
type SealedArtifact struct {
	Artifact
	Digest string `json:"sha256"`
}

// With returns b's activation, packages and artifacts, overridden by a delivery's. The tree and key are left to fill.
func (b Build) With(delivery Delivery, artifacts []SealedArtifact) Build {
	return Build{
		Activation: b.Activation.With(delivery.Activation),
		Packages:   override(b.Packages, delivery.Packages, PackageName),
		Artifacts:  override(b.Artifacts, artifacts, func(artifact SealedArtifact) string { return artifact.Path }),
	}
}

func override[T any](earlier, later []T, name func(T) string) []T {
	byName := map[string]T{}
	for _, item := range slices.Concat(earlier, later) {
		byName[name(item)] = item
	}
	merged := []T{}
	for _, item := range Sorted(byName) {
		merged = append(merged, item)
	}
	return merged
}

// DigestSetup digests everything in a build but its tree.
func (b Build) DigestSetup() string {
	var artifacts []string
	for _, artifact := range b.Artifacts {
		artifacts = append(artifacts, artifact.Path, artifact.Digest)
	}
	flags := map[string][]string{}
	for _, flag := range ParseFlags(b.Activation.ServerArgs) {
		flags[flag.Name] = flag.Values
	}
	return DigestValues(Overlay(b.Activation.Env), flags, Overlay(b.Activation.SamplingParams), append([]string{}, b.Packages...), artifacts)
}

// Candidate is one snapshot that is evaluated. The ID Base stands for the locked commit.
type Candidate struct {
	ID        CandidateID `json:"id"`
	Technique Technique   `json:"technique"`
	Parent    CandidateID `json:"parent"`
	// Merges is the accepted candidate that the controller merged onto Parent to make this candidate.
	Merges       CandidateRef `json:"merges,omitempty"`
	Delivery     Delivery     `json:"delivery"`
	Build        Build        `json:"build"`
	ChangeDigest string       `json:"change"` // the digest of its sealed change
	Submitted    bool         `json:"submitted,omitempty"`
	Profiled     bool         `json:"profiled,omitempty"` // a profile was asked for
	Verdict      *Verdict     `json:"verdict,omitempty"`
	// LeftOutReason is why an accepted candidate is not in the stack.
	LeftOutReason string `json:"left_out,omitempty"`
}

// GetAcceptedID returns the submitted candidate that this layer was merged from, or its own ID.
func (c Candidate) GetAcceptedID() CandidateID {
	if c.Merges.IsSet() {
		return c.Merges.GetID()
	}
	return c.ID
}

// GetCandidate returns the candidate with that number.
func (s State) GetCandidate(id CandidateID) Candidate {
	if id == Base {
		return Candidate{Build: Build{Commit: s.LaunchConfig.Commit, Key: BaseKey}}
	}
	return s.Candidates[id-1]
}

// ListLayers returns a candidate and its ancestors, oldest first.
func (s State) ListLayers(id CandidateID) (layers []Candidate) {
	for ; id != Base; id = s.GetCandidate(id).Parent {
		layers = append(layers, s.GetCandidate(id))
	}
	slices.Reverse(layers)
	return layers
}

// GetNextCandidateID returns the ID of the candidate that is proposed or merged next.
func (s State) GetNextCandidateID() CandidateID { return CandidateID(len(s.Candidates) + 1) }
