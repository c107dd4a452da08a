package campaign

import (
	"fmt"
	"slices"
	"strings"
)

// Technique is a family of methods.
type Technique string

// The six techniques.
const (
	Kernel          Technique = "kernel"
	Topology        Technique = "topology"
	Cache           Technique = "cache"
	SparseAttention Technique = "sparse_attention"
	Quantization    Technique = "quantization"
	TokenPruning    Technique = "token_pruning"
)

// Techniques lists them, the lossless ones first.
var Techniques = []Technique{Kernel, Topology, Cache, SparseAttention, Quantization, TokenPruning}

// ParseTechnique checks a name.
func ParseTechnique(name string) (Technique, error) {
	technique := Technique(strings.ReplaceAll(name, "-", "_"))
	if !slices.Contains(Techniques, technique) {
		return "", BadInput("unknown technique %q; the techniques are %v", name, Techniques)
	}
	return technique, nil
}

// GetStrictestClass is the strictest class that a candidate of the technique can have.
func (t Technique) GetStrictestClass() Class {
	if t == Kernel || t == Topology {
		return Exact
	}
	return High
}

// Skip is why the agent closed a technique.
type Skip struct {
	Classification string `json:"classification"`
	Reason         string `json:"reason"`
}

// TechniqueStatus summarizes the candidates of one technique.
type TechniqueStatus struct {
	Technique             Technique `json:"technique"`
	State                 string    `json:"state"`
	Gate                  string    `json:"gate"`
	Rounds                int       `json:"rounds"`
	BestGain              float64   `json:"isolated_e2e_speedup,omitempty"`
	RemainingFailureCount int       `json:"patience_left"`
	ClosedReason          string    `json:"closed,omitempty"` // why, if it is
	Reason                string    `json:"reason,omitempty"`
}

// Reasons for a technique to be closed, besides a skip's classification.
const (
	exhausted = "exhausted"
	excluded  = "excluded"
)

// GetTechniqueStatus derives the status of technique from its candidates.
func (s State) GetTechniqueStatus(technique Technique) TechniqueStatus {
	status := TechniqueStatus{Technique: technique, State: "pending", Gate: "pending"}
	failedKeys, rounds := map[string]bool{}, map[string]bool{}
	counted := map[string]bool{}
	for _, candidate := range s.Candidates {
		if candidate.Technique != technique || candidate.Merges.IsSet() || candidate.Verdict == nil {
			continue
		}
		verdict, key := s.GetVerdict(candidate.ID), candidate.Build.Key
		measured := verdict.Run != "" && !verdict.Findings.Has(InvalidDelivery)
		// Measuring a known build again does not change the count of consecutive failures.
		switch {
		case !measured || counted[key]:
		case verdict.Outcome.IsPassing():
			clear(failedKeys)
		default:
			failedKeys[key] = true
		}
		counted[key] = counted[key] || measured
		if !candidate.Submitted || verdict.Outcome == NeedsReview {
			continue
		}
		if verdict.Gain > 0 {
			rounds[key] = true
		}
		if verdict.Outcome == Verified {
			status.State, status.Gate, status.Reason = "verified", "passed", candidate.LeftOutReason
			status.BestGain = max(status.BestGain, verdict.Gain)
		} else if status.BestGain == 0 {
			status.State, status.Gate = string(verdict.Outcome), "failed"
		}
	}
	status.Rounds = len(rounds)
	s.setClosedReason(&status, len(failedKeys))
	switch {
	case slices.ContainsFunc(s.ListLayers(s.Top), func(layer Candidate) bool { return layer.Technique == technique }):
		status.State = "integrated"
	case s.Claim != nil && s.Claim.Technique == technique:
		status.State = "claimed"
	case status.ClosedReason != "" && status.BestGain == 0:
		status.State = status.ClosedReason
	}
	return status
}

func (s State) setClosedReason(status *TechniqueStatus, failureCount int) {
	skip, skipped := s.Skips[status.Technique]
	switch {
	case !s.SearchConfig.Quality.Admits(status.Technique.GetStrictestClass()):
		status.ClosedReason, status.Reason = excluded, "it is lossy, and quality is "+string(s.SearchConfig.Quality)
	case failureCount >= s.SearchConfig.Budget.MaxConsecutiveFailures:
		status.ClosedReason, status.Reason = exhausted, fmt.Sprintf("%d consecutive candidates failed (limit: %d)", failureCount, s.SearchConfig.Budget.MaxConsecutiveFailures)
	case skipped:
		status.ClosedReason, status.Reason = skip.Classification, skip.Reason
	default:
		status.RemainingFailureCount = s.SearchConfig.Budget.MaxConsecutiveFailures - failureCount
	}
}

// ListOpenTechniques lists the techniques that are not closed.
func (s State) ListOpenTechniques() (open []Technique) {
	for _, technique := range Techniques {
		if s.GetTechniqueStatus(technique).ClosedReason == "" {
			open = append(open, technique)
		}
	}
	return open
}
