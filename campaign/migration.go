package campaign

// A ledger is never rewritten. Its format-1 events are upgraded as they are decoded, and the state is replayed from them.

// FormatOneRunKind is the stored name of the event that started a run in format 1.
const FormatOneRunKind = "run_started"

// formatOneRunStarted started a single run. Two consecutive runs of one comparison become a block.
type formatOneRunStarted struct {
	RunPlan
	// Pair is set for a run that repeats a comparison on the benchmark prompts.
	Pair string `json:"pair"`
}

func (e formatOneRunStarted) apply(s *State) error {
	block := BlockID(len(s.Runs) + 1)
	if (e.Pair != "" || e.PromptSet != BenchmarkPrompts) && s.opensPairFor(e.RunPlan) {
		block = s.Runs[len(s.Runs)-1].Block
	}
	s.addRun(e.RunPlan, block)
	return nil
}

// opensPairFor reports whether the newest run is the first half of a pair that plan completes.
func (s State) opensPairFor(plan RunPlan) bool {
	previous := s.Runs[len(s.Runs)-1]
	isFirstCandidateRun := previous.Purpose == CandidateRun &&
		len(s.ListRuns(func(run Run) bool { return run.Key == previous.Key && run.IsTimed() })) == 1
	isOtherSide := previous.PromptSet == plan.PromptSet && previous.Candidate != plan.Candidate &&
		(previous.Purpose != plan.Purpose || plan.Purpose == FinalVerificationRun)
	return isOtherSide && previous.IsTimed() && !isFirstCandidateRun && previous.Purpose != ControlRun && len(s.ListBlockRuns(previous.Block)) == 1
}

// upgradeEvent fills in what a format-1 event lacks, and returns any other event unchanged.
func upgradeEvent(event Event) Event {
	launched, isLaunched := event.(Launched)
	workload := &launched.LaunchConfig.Workload
	if !isLaunched || workload.Kind != "" || len(workload.Requests) == 0 {
		return event
	}
	request := workload.Requests[0]
	workload.Kind, workload.Objective = DiffusionKind, MinimizeLatency()
	workload.Scenarios = []Scenario{NewSingleScenario(len(workload.Requests))}
	source, product := "text", "video"
	if request.Has("image_path") {
		source = "image"
	}
	if request.Number("num_frames") == 1 {
		product = "image"
	}
	workload.Traits = ModelTraits{
		Modality:       Modality(source + "_to_" + product),
		UsesCFG:        max(request.Number("guidance_scale"), request.Number("true_cfg_scale")) > 1,
		ShortStepCount: min(3, int(request.Number("num_inference_steps"))),
	}
	return launched
}
