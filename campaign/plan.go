package campaign

// Action is one step of the controller's work. Equal values are the same step.
type Action interface{ isAction() }

type (
	// SuperviseBlock starts the block's shim if needed, and waits until its next run is sealed.
	SuperviseBlock struct{ Block BlockID }
	// StartRun starts a block of one run.
	StartRun struct{ Plan RunPlan }
	// SummarizeBaseline derives Baselined from the baseline and control runs.
	SummarizeBaseline struct{}
	// SummarizeProfile derives Profiled from a profile run, or starts that run.
	SummarizeProfile struct{ Candidate CandidateID }
	// EvaluateCandidate derives Judged from the candidate's runs, or starts the block that the verdict needs.
	EvaluateCandidate struct{ Candidate CandidateID }
	// MergeCandidate merges an accepted candidate onto the stack.
	MergeCandidate struct{ Candidate CandidateID }
	// OpenFinalVerification draws the holdout requests.
	OpenFinalVerification struct{}
	// EvaluateFinalVerification is EvaluateCandidate for the stack on the holdout requests.
	EvaluateFinalVerification struct{}
)

func (SuperviseBlock) isAction()            {}
func (StartRun) isAction()                  {}
func (SummarizeBaseline) isAction()         {}
func (SummarizeProfile) isAction()          {}
func (EvaluateCandidate) isAction()         {}
func (MergeCandidate) isAction()            {}
func (OpenFinalVerification) isAction()     {}
func (EvaluateFinalVerification) isAction() {}

// PlanActions returns the actions that are due in state, which may run concurrently. It is empty unless state.IsBusy().
func PlanActions(state State) (actions []Action) {
	for _, run := range state.ListRuns(Run.IsActive) {
		actions = append(actions, SuperviseBlock{run.Block})
	}
	// A campaign has one device allocation, so new work waits for the active blocks.
	if len(actions) > 0 || !state.IsBusy() {
		return ListDistinct(actions)
	}
	return []Action{planPhaseAction(state)}
}

func planPhaseAction(state State) Action {
	switch state.Phase {
	case Profiling:
		return SummarizeProfile{state.GetProfileSubject()}
	case Verifying:
		return EvaluateCandidate{state.Measuring.GetID()}
	case Integrating:
		if state.Merging.IsSet() {
			return EvaluateCandidate{state.Merging.GetID()}
		}
		return MergeCandidate{state.MergeQueue[0]}
	case FinalVerifying:
		if attempt := state.GetAttempt(); attempt != nil && attempt.Verdict == nil {
			return EvaluateFinalVerification{}
		}
		return OpenFinalVerification{}
	}
	for _, purpose := range []Purpose{BaselineRun, ControlRun} {
		if plan := (RunPlan{Purpose: purpose}); state.FindFirstCompleteRun(plan) == nil {
			return StartRun{plan}
		}
	}
	return SummarizeBaseline{}
}
