// Package verifier turns sealed evidence into verdicts. It is pure: the same ledger and evidence give the same
// verdict anywhere.
//
// This package holds the gates that apply to every workload. A Policy adds those of one kind of workload.
package verifier

import (
	"fmt"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
)

// genericRulesVersion is raised by every change to this package that could alter a verdict's outcome, codes or values.
const genericRulesVersion = 2

// Evidence returns sealed documents, or an error if one differs from its digest.
type Evidence interface {
	ReadRecord(run, digest string) (*evidence.Record, error)
	ReadChange(candidate campaign.Candidate) (*evidence.Change, error)
}

// Policy holds the rules of one kind of workload. Its methods are pure, since audit runs without an engine.
type Policy interface {
	// GetRulesVersion returns a number that is raised by every change to the policy that could alter a verdict.
	GetRulesVersion() int
	// CanTakeEffect reports whether a run could depend on the file at path.
	CanTakeEffect(path string) bool
	// ReplaceInputs returns a copy of request in which replace has mapped the path of each input file.
	ReplaceInputs(request campaign.Params, replace func(path string) (string, error)) (campaign.Params, error)
	// IsApproximate reports whether the build is lossy whatever its outputs show.
	IsApproximate(criteria RunCriteria) bool
	// CheckChange applies the gates that need no run.
	CheckChange(proposal Proposal) campaign.Findings
	// CheckRun applies the gates that hold at every moment of a run, which may be partial.
	CheckRun(criteria RunCriteria, run *evidence.Record) campaign.Findings
	// CheckEngagement finds the features that a complete or early-stopped run turned on and did not use.
	CheckEngagement(criteria RunCriteria, run *evidence.Record) campaign.Findings
	// CheckEffect compares a candidate's run with its parent's.
	CheckEffect(proposal Proposal, run, parent *evidence.Record) campaign.Findings
	// GradeQuality classifies a run's outputs. Outputs that a partial run lacks count as perfect.
	GradeQuality(criteria RunCriteria, run *evidence.Record) (QualityReport, campaign.Findings)
	// GradeChecks evaluates the untimed requests of a final verification against those of criteria.Reference.
	// earlier is another run of the same build, or nil.
	GradeChecks(criteria RunCriteria, run, earlier *evidence.Record) (CheckReport, campaign.Findings)
	// DescribeBaseline fills in what the baseline and control runs of criteria show, apart from the times.
	DescribeBaseline(state campaign.State, criteria RunCriteria, baselined *campaign.Baselined) error
	// SummarizeStages scales the stages of a profile run's trace to one scored request.
	SummarizeStages(state campaign.State, run *evidence.Record) map[string]campaign.StageProfile
}

// QualityReport is how far a run's outputs lie from the reference's.
type QualityReport struct {
	Class     campaign.Class
	Distances *campaign.Distances
}

// CheckReport is what the checks of a final verification showed.
type CheckReport struct {
	// Class is the loosest among their outputs.
	Class campaign.Class
	// Applied names the checks that the reference could serve.
	Applied []string
}

// Verifier applies a Policy to one campaign's evidence.
type Verifier struct {
	Policy   Policy
	Evidence Evidence
}

// GetRulesVersion returns the rules_version of new verdicts. An audit recomputes only the verdicts that have it.
func (v Verifier) GetRulesVersion() int { return genericRulesVersion + v.Policy.GetRulesVersion() }

// EvaluationResult is a verdict, or else the block that has to run before there can be one.
type EvaluationResult struct {
	Verdict       campaign.Verdict
	RequiredBlock *campaign.BlockStarted
}

// FormatList joins the first items, so that a message stays readable.
func FormatList(items []string) string {
	const shownCount = 3
	if len(items) > shownCount {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shownCount], ", "), len(items)-shownCount)
	}
	return strings.Join(items, ", ")
}

// Subtract returns the items that excluded lacks.
func Subtract(items, excluded []string) []string {
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return slices.Contains(excluded, item) })
}
