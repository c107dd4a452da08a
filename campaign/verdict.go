package campaign

import (
	"fmt"
	"slices"
	"strings"
)

// Code is the stable name of a kind of finding.
type Code string

// The finding codes.
const (
	InvalidDelivery  Code = "invalid_delivery"
	ProtectedPath    Code = "protected_path"
	ForbiddenContent Code = "forbidden_content"
	IneffectiveEdit  Code = "ineffective_edit"
	WorkloadChanged  Code = "workload_changed"
	RunFailed        Code = "run_failed"
	WrongSource      Code = "wrong_source"
	Fallback         Code = "fallback"
	NotEngaged       Code = "not_engaged"
	ClockMismatch    Code = "clock_mismatch"
	BadMedia         Code = "bad_media"
	Quality          Code = "quality"
	Memory           Code = "memory"
	NoGain           Code = "no_gain"
	Holdout          Code = "holdout"
)

// Finding is one reason to refuse, with its cause and what to do.
type Finding struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

// Findings is a list without repeats.
type Findings []Finding

// NewFindings returns a list of one finding.
func NewFindings(code Code, format string, args ...any) Findings {
	return Findings{{code, fmt.Sprintf(format, args...)}}
}

// Add appends one finding.
func (f *Findings) Add(code Code, format string, args ...any) {
	f.Join(NewFindings(code, format, args...))
}

// Join appends the findings that f lacks.
func (f *Findings) Join(more Findings) {
	for _, finding := range more {
		if !slices.Contains(*f, finding) {
			*f = append(*f, finding)
		}
	}
}

// Has reports whether any finding has the code.
func (f Findings) Has(code Code) bool {
	return slices.ContainsFunc(f, func(finding Finding) bool { return finding.Code == code })
}

func (f Findings) String() string {
	lines := make([]string, len(f))
	for i, finding := range f {
		lines[i] = fmt.Sprintf("%s: %s", finding.Code, finding.Message)
	}
	return strings.Join(lines, "\n")
}

// Outcome classifies a verdict.
type Outcome string

// The outcomes.
const (
	Verified     Outcome = "verified"
	NeedsReview  Outcome = "needs_review"
	Rejected     Outcome = "rejected"
	Inconclusive Outcome = "inconclusive"
)

// IsPassing reports whether every gate passed, the review aside.
func (o Outcome) IsPassing() bool { return o == Verified || o == NeedsReview }

// Verdict is the result of evaluating a candidate, or a stack in a final verification.
type Verdict struct {
	Outcome  Outcome  `json:"outcome"`
	Run      string   `json:"run,omitempty"`
	Findings Findings `json:"findings"`

	Gain        float64 `json:"gain,omitempty"` // over the parent, as a ratio
	GainLow     float64 `json:"gain_low,omitempty"`
	Speedup     float64 `json:"speedup,omitempty"` // over the baseline
	SpeedupLow  float64 `json:"speedup_low,omitempty"`
	SpeedupHigh float64 `json:"speedup_high,omitempty"`
	Noise       float64 `json:"noise,omitempty"` // the spread between processes, as a fraction
	BlockCount  int     `json:"fresh_pairs,omitempty"`

	// Seconds is the candidate's time per request in its blocks, and BaselineSeconds is Seconds times Speedup.
	BaselineSeconds float64 `json:"baseline_seconds,omitempty"`
	Seconds         float64 `json:"seconds,omitempty"`
	// StageSeconds divide Seconds.
	StageSeconds map[string]float64 `json:"stage_seconds,omitempty"`
	// Scenarios is set for a workload of several shapes.
	Scenarios []ScenarioResult `json:"scenarios,omitempty"`
	Costs

	// IsSandboxed reports whether the kernel denied the candidate's runs the campaign's ledger and evidence.
	IsSandboxed bool `json:"sandboxed,omitempty"`
	// Checks names the checks beyond the workload that a final verification could apply.
	Checks []string `json:"checks,omitempty"`

	QualityClass Class      `json:"quality_class,omitempty"`
	Quality      *Distances `json:"quality,omitempty"`

	// FailedCandidateID is the layer of the stack that failed the final verification.
	FailedCandidateID CandidateRef `json:"culprit,omitempty"`

	RulesVersion int               `json:"rules_version"`
	SearchConfig SearchConfig      `json:"terms,omitzero"`
	Inputs       map[string]string `json:"inputs,omitempty"` // digests of the evidence read
	// RunCount is the number of runs at the time of the verdict. An amendment evaluates the same ones again.
	RunCount int `json:"horizon"`
}

// OutputsPass reports whether the candidate ran, and has no finding other than no_gain.
func (v Verdict) OutputsPass() bool {
	return v.Run != "" && !slices.ContainsFunc(v.Findings, func(finding Finding) bool { return finding.Code != NoGain })
}

// Review is the agent's recorded look at a run's diff and contact sheets.
type Review struct {
	Pass bool   `json:"pass"`
	Note string `json:"note"`
}

// applyReview returns the verdict as the agent's review, if there is one, leaves it.
func (s State) applyReview(verdict Verdict) Verdict {
	review, done := s.Reviews[verdict.Run]
	switch {
	case done && !review.Pass && verdict.Outcome.IsPassing():
		verdict.Outcome, verdict.Findings = Rejected, NewFindings(Quality, "the review of %s failed: %s", verdict.Run, review.Note)
	case done && verdict.Outcome == NeedsReview:
		verdict.Outcome = Verified
	}
	return verdict
}

// GetVerdict returns a candidate's verdict after its review and any final verification, or nil while it has none.
func (s State) GetVerdict(id CandidateID) *Verdict {
	if id == Base || s.GetCandidate(id).Verdict == nil {
		return nil
	}
	candidate := s.GetCandidate(id)
	verdict := s.applyReview(*candidate.Verdict)
	if findings, condemned := s.RejectedBuilds[candidate.Build.Key]; condemned && verdict.Outcome.IsPassing() {
		verdict.Outcome, verdict.Findings = Rejected, findings
	}
	return &verdict
}

// FindVerdict is GetVerdict for a reference that may not be set.
func (s State) FindVerdict(ref CandidateRef) *Verdict {
	if !ref.IsSet() {
		return nil
	}
	return s.GetVerdict(ref.GetID())
}
