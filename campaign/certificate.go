package campaign

// Certificate is a lower bound on a request's time, with all that it rests on.
type Certificate struct {
	// ExcludesTarget reports whether the bound rules the target out. Reason says why, or why not.
	ExcludesTarget bool   `json:"excludes_target"`
	Reason         string `json:"reason"`

	BoundSeconds    float64 `json:"bound_seconds"`
	BaselineSeconds float64 `json:"baseline_seconds"` // of its slowest run
	MaxSpeedup      float64 `json:"most_speedup"`
	Target          Target  `json:"target_speedup"`

	Terms        []BoundTerm       `json:"terms"`
	Assumptions  []string          `json:"assumptions"`
	RulesVersion int               `json:"rules_version"`
	Inputs       map[string]string `json:"inputs"`
}

// BoundTerm is time that no candidate can remove.
type BoundTerm struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
	Basis   string  `json:"basis"`
}

// Certified ends the search, once the stack has passed its final verification.
type Certified struct {
	Certificate Certificate `json:"certificate"`
}

func (e Certified) apply(s *State) error {
	if err := s.CheckCertify(); err != nil {
		return err
	}
	s.Certificate, s.Job = &e.Certificate, Job{Command: "certify"}
	return nil
}

// CheckCertify returns an error if no bound can be computed now. An exhausted search may still be certified.
func (s State) CheckCertify() error {
	if s.Phase == SearchSpaceExhausted {
		return nil
	}
	return s.checkAgentTurn()
}
