package progress

import (
	"fmt"
	"slices"

	"sgl-diffusion-engine/campaign"
)

// Failure is a candidate that did not pass, truncated so that a long campaign's responses stay small.
type Failure struct {
	Technique  campaign.Technique `json:"technique"`
	Run        string             `json:"run,omitempty"`
	Hypothesis string             `json:"hypothesis"`
	Findings   campaign.Findings  `json:"findings"`
}

// ListFailures returns the latest builds that did not pass, newest first.
func ListFailures(state campaign.State) []Failure {
	const maxFailureCount, maxFindingCount = 5, 2
	failures, seen := []Failure{}, map[string]bool{}
	for _, candidate := range slices.Backward(state.Candidates) {
		verdict := state.GetVerdict(candidate.ID)
		if verdict == nil || seen[candidate.Build.Key] || len(failures) == maxFailureCount {
			continue
		}
		seen[candidate.Build.Key] = true
		if verdict.Outcome.IsPassing() {
			continue
		}
		failure := Failure{Technique: candidate.Technique, Run: verdict.Run, Hypothesis: fmt.Sprintf("%.160s", candidate.Delivery.Hypothesis)}
		for _, finding := range verdict.Findings[:min(maxFindingCount, len(verdict.Findings))] {
			failure.Findings.Add(finding.Code, "%.240s", finding.Message)
		}
		failures = append(failures, failure)
	}
	return failures
}
