package evidence

// CheckKind says what an untimed request of a final verification tests.
type CheckKind string

// The kinds of checks.
const (
	LongPrompt       CheckKind = "long prompt"
	RepeatedRequest  CheckKind = "repeated request"
	ChangedEnding    CheckKind = "changed prompt ending"
	NonASCIIPrompt   CheckKind = "non-ASCII prompt"
	OtherSeed        CheckKind = "other seed"
	OtherGuidance    CheckKind = "other guidance"
	OtherShape       CheckKind = "other shape"
	FrozenShapeAgain CheckKind = "frozen shape after others"
)

// IsComparedWithPrevious reports whether a check of this kind has a PSNRToPrevious.
func (k CheckKind) IsComparedWithPrevious() bool {
	return k == RepeatedRequest || k == ChangedEnding || k == OtherSeed
}

// Check is one such request.
type Check struct {
	Measurement
	Kind CheckKind `json:"kind"`
	// Error is why the workload did not serve it. A model may refuse a check, so that does not end the run.
	Error string `json:"error,omitempty"`
	// PSNRToPrevious is the mean PSNR between its first output and that of the check before it, or 0.
	PSNRToPrevious float64 `json:"psnr_to_previous,omitempty"`
}

// ListCheckOutputs returns the outputs of the run's checks.
func (r *Record) ListCheckOutputs() (outputs []NamedOutput) {
	for _, check := range r.Checks {
		outputs = append(outputs, ListOutputs(string(check.Kind), []Measurement{check.Measurement})...)
	}
	return outputs
}
