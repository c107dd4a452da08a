package campaign

import (
	"errors"
	"flag"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func pick[T any](t *rapid.T, options ...T) T { return rapid.SampledFrom(options).Draw(t, "choice") }

func getLastRunID(s State) string { return s.Runs[len(s.Runs)-1].ID }

func makeVerdict(s State, outcome Outcome, speedup float64) Verdict {
	return Verdict{Outcome: outcome, Run: getLastRunID(s), Gain: 1.2, Speedup: speedup, SpeedupLow: speedup}
}

func makeCandidate(s State, technique Technique, parent CandidateID) Candidate {
	id := s.GetNextCandidateID()
	return Candidate{ID: id, Technique: technique, Parent: parent, Build: Build{Key: id.String()}}
}

func makeDueEvent(s State, outcome Outcome, speedup float64) Event {
	action := PlanActions(s)[0]
	if _, isSupervision := action.(SuperviseBlock); !isSupervision && s.Hold != nil {
		return makeBlock(s) // the devices are free again
	}
	switch action := action.(type) {
	case SuperviseBlock:
		return RunSealed{s.GetActiveRun().ID, RunResult{Outcome: RunComplete}}
	case StartRun:
		return BlockStarted{Plans: []RunPlan{action.Plan}}
	case SummarizeBaseline:
		return Baselined{}
	case SummarizeProfile:
		return Profiled{Profile{Run: getLastRunID(s), Key: s.GetCandidate(action.Candidate).Build.Key}}
	case EvaluateCandidate:
		return Judged{Candidate: action.Candidate, Verdict: makeVerdict(s, outcome, speedup)}
	case MergeCandidate:
		merged := makeCandidate(s, s.GetCandidate(action.Candidate).Technique, s.Top)
		merged.Merges = action.Candidate.Ref()
		return Merged{merged}
	case OpenFinalVerification:
		return FinalVerificationOpened{}
	}
	verdict := makeVerdict(s, outcome, speedup)
	if !outcome.IsPassing() {
		verdict.FailedCandidateID, verdict.Findings = s.Top.Ref(), NewFindings(Holdout, "no gain")
	}
	return FinalVerificationJudged{verdict}
}

func makeBlock(s State) BlockStarted {
	return BlockStarted{Plans: []RunPlan{{Purpose: ReferenceRun}, {Purpose: CandidateRun, Candidate: max(s.Measuring, s.Merging).GetID()}}}
}

// drawControllerEvent returns an event that the daemon could commit in a busy state.
func drawControllerEvent(t *rapid.T, s State) Event {
	if run := s.GetActiveRun(); run != nil {
		return RunSealed{run.ID, RunResult{Outcome: pick(t, RunComplete, RunComplete, RunComplete, RunStopped, RunInterrupted, RunOutdated, RunSkipped)}}
	}
	choice := rapid.IntRange(0, 15).Draw(t, "step")
	if choice == 15 {
		return Held{Hold{Status: pick(t, Paused, InfraBlocked, WaitingResource), Cause: "a cause"}}
	}
	if choice > 10 {
		return makeBlock(s)
	}
	switch event := makeDueEvent(s, pick(t, Verified, Verified, Verified, NeedsReview, Rejected, Inconclusive), pick(t, 1.2, 1.2, 3)).(type) {
	case Merged:
		return pick[Event](t, event, event, MergeFailed{"a conflict"})
	case FinalVerificationJudged:
		if event.Verdict.FailedCandidateID.IsSet() {
			event.Verdict.FailedCandidateID = pick(t, s.ListLayers(s.Top)...).ID.Ref()
		}
		return event
	default:
		return event
	}
}

// drawAgentEvent returns the event of a command, which may be illegal in s.
func drawAgentEvent(t *rapid.T, s State) Event {
	technique, run, searchConfig := pick(t, Kernel, Topology, Cache), formatRunID(rapid.IntRange(1, len(s.Runs)+1).Draw(t, "run")), s.SearchConfig
	searchConfig.Target, searchConfig.Quality, searchConfig.Budget.GPUHours = pick[Target](t, 5, 2), pick(t, High, Lossless), pick(t, 0, 1.0)
	events := []Event{
		Claimed{Claim{technique, pick(t, s.Top, 0)}}, Resumed{}, Amended{After: searchConfig}, ProfileRequested{}, Skipped{Skip{"blocked", "why"}, pick(t, Techniques...)},
		Dropped{run}, Reviewed{Review{pick(t, true, false), "seen"}, run}, Cancelled{}, PauseRequested{}, ExecCharged{3600},
	}
	if rapid.IntRange(0, 5).Draw(t, "rarely") == 5 {
		events = append(events, Certified{})
	}
	if verdict := s.GetPendingReview(); verdict != nil {
		events = append(events, Reviewed{Review{true, "seen"}, verdict.Run})
	}
	if s.NeedsFinalVerification() {
		events = append(events, VerificationRequested{})
	}
	if s.Claim != nil {
		proposed := Proposed{makeCandidate(s, s.Claim.Technique, s.Claim.Parent)}
		proposed.Candidate.Submitted = pick(t, true, false)
		proposed.Candidate.Profiled = !proposed.Candidate.Submitted && pick(t, false, true)
		events = append([]Event{proposed, proposed}, events...)
	}
	if s.IsBusy() {
		events = append([]Event{PauseRequested{}}, events...)
	} else if s.Hold != nil {
		events = append([]Event{Amended{After: searchConfig}}, events...)
	}
	return pick(t, events...)
}

// drawRejudgements returns what an amendment commits after Amended: a new verdict for each judged candidate.
func drawRejudgements(t *rapid.T, s State) (events []Event) {
	for _, candidate := range s.Candidates {
		if candidate.Verdict == nil {
			continue
		}
		verdict := *candidate.Verdict
		if verdict.Outcome.IsPassing() {
			verdict.Outcome = pick(t, verdict.Outcome, verdict.Outcome, Rejected)
		} else {
			verdict.Outcome = pick(t, verdict.Outcome, Verified, NeedsReview)
		}
		events = append(events, Judged{Candidate: candidate.ID, Verdict: verdict, IsReevaluation: true})
	}
	return events
}

// makeSuggestedEvent returns the event that follows from the first command of Next. Every new candidate is rejected.
func makeSuggestedEvent(t require.TestingT, s State) Event {
	next := s.ListNextCommands(DeliveryFile, s.ListOpenTechniques(), nil)
	require.NotEmpty(t, next)
	switch command := next[0]; command[0] {
	case "wait":
		return makeDueEvent(s, Rejected, 1)
	case "resume":
		return Resumed{}
	case "amend":
		searchConfig := s.SearchConfig
		searchConfig.Budget.GPUHours = 0
		return Amended{After: searchConfig}
	case "review":
		return Reviewed{Review{true, "seen"}, command[2]}
	case "claim":
		return Claimed{Claim{Technique(command[2]), s.Top}}
	case "measure", "submit":
		candidate := makeCandidate(s, s.Claim.Technique, s.Claim.Parent)
		candidate.Submitted = command[0] == "submit"
		return Proposed{candidate}
	}
	require.Fail(t, "the first suggestion cannot make progress", "%v in %s", next[0], s.GetStatus())
	return nil
}

func applyEvents(t require.TestingT, s State, events ...Event) State {
	for _, event := range events {
		next, err := Apply(s, event, time.Time{})
		require.NoError(t, err, "%T in %s", event, s.GetStatus())
		s = next
	}
	return s
}

func launchCampaign(t require.TestingT) State {
	searchConfig := NewDefaultSearchConfig()
	searchConfig.Target, searchConfig.Budget.MaxConsecutiveFailures = 2, 2
	return applyEvents(t, State{}, Launched{LaunchConfig{Workload: Workload{Requests: []Params{{}}}}, searchConfig})
}

// requireEndingIsReachable follows the first suggested command until the campaign ends.
func requireEndingIsReachable(t require.TestingT, s State) {
	for stepCount := 0; !s.GetStatus().IsFinal(); stepCount++ {
		require.Less(t, stepCount, 200, "no ending is reached from %s", s.GetStatus())
		s = applyEvents(t, s, makeSuggestedEvent(t, s))
	}
}

func requireInvariants(t require.TestingT, s State) {
	require.Equal(t, s.IsBusy(), len(PlanActions(s)) > 0)
	for _, layer := range s.ListLayers(s.Top) {
		require.Equal(t, Verified, s.GetVerdict(layer.ID).Outcome)
	}
	if s.Phase.IsFinal() {
		require.True(t, s.Top == Base && s.Phase != TargetReached || s.HasPassedFinalVerification())
		require.Nil(t, s.Claim)
	}
	if s.Phase == TargetReached {
		require.GreaterOrEqual(t, s.GetStackResult().SpeedupLow, float64(s.SearchConfig.Target))
	}
	if !s.GetStatus().IsFinal() {
		next := applyEvents(t, s, makeSuggestedEvent(t, s))
		next.Seq = s.Seq
		require.NotEqual(t, s, next, "the first suggestion changes nothing")
	}
}

// requireRejudgingIsRecoverable pauses s, rejects the stack's first layer by an amendment, and continues for a few steps.
// Random events seldom line up like this, and it can make a merge due in the middle of any other work.
func requireRejudgingIsRecoverable(t require.TestingT, s State) {
	if s.Top == Base || s.GetActiveRun() != nil {
		return
	}
	rejection := Judged{Candidate: s.ListLayers(s.Top)[0].ID, Verdict: makeVerdict(s, Rejected, 1), IsReevaluation: true}
	s = applyEvents(t, s, PauseRequested{}, Amended{After: s.SearchConfig}, rejection, Resumed{})
	for stepCount := 0; stepCount < 3 && s.IsBusy(); stepCount++ {
		s = applyEvents(t, s, makeSuggestedEvent(t, s))
	}
}

func TestNoSequenceOfEventsWedgesACampaignOrEndsItUnchecked(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		require.NoError(t, flag.Set("rapid.seed", "1"))
	}
	appliedKinds := map[string]bool{"launched": true, "run_started": true} // migration_test.go has the second
	rapid.Check(t, func(t *rapid.T) {
		state := buildStack(t, pick(t, nil, []Technique{Cache, Kernel}, []Technique{Kernel, Cache, Topology})...)
		for step := range 250 {
			isAgentEvent := !state.IsBusy() || rapid.IntRange(0, 9).Draw(t, "interrupts") == 9
			event := drawAgentEvent(t, state)
			if !isAgentEvent {
				event = drawControllerEvent(t, state)
			} else if state.IsInEffect(event) {
				continue
			}
			before := DigestValues(state)
			next, err := Apply(state, event, time.Time{})
			require.Equal(t, before, DigestValues(state), "Apply changed its input")
			if _, isRefused := errors.AsType[*Error](err); isRefused && isAgentEvent {
				continue
			}
			require.NoError(t, err, "%T in %s", event, state.GetStatus())
			state, appliedKinds[GetEventKind(event)] = next, true
			if _, isAmendment := event.(Amended); isAmendment {
				state = applyEvents(t, state, drawRejudgements(t, state)...)
			}
			requireInvariants(t, state)
			requireRejudgingIsRecoverable(t, state)
			if step%50 == 49 {
				requireEndingIsReachable(t, state)
			}
		}
	})
	assert.ElementsMatch(t, slices.Collect(maps.Keys(eventKinds)), slices.Collect(maps.Keys(appliedKinds)))
}

func finishDueWork(t require.TestingT, s State) State {
	for s.IsBusy() {
		s = applyEvents(t, s, makeDueEvent(s, Verified, 1.2))
	}
	return s
}

// buildStack launches a campaign and gives it one stack layer for each technique.
func buildStack(t require.TestingT, techniques ...Technique) State {
	state := launchCampaign(t)
	for _, technique := range techniques {
		state = finishDueWork(t, state)
		candidate := makeCandidate(state, technique, state.Top)
		candidate.Submitted = true
		state = finishDueWork(t, applyEvents(t, state, Claimed{Claim{technique, state.Top}}, Proposed{candidate}))
	}
	return state
}

func TestARejudgedStackIsMergedAfterAPausedProfile(t *testing.T) {
	state := buildStack(t, Cache, Kernel)
	rejection := Judged{Candidate: 1, Verdict: makeVerdict(state, Rejected, 1.2), IsReevaluation: true}
	state = applyEvents(t, state, ProfileRequested{}, PauseRequested{}, Amended{After: state.SearchConfig}, rejection)
	assert.Equal(t, []Status{Paused, Profiling}, []Status{state.GetStatus(), state.Phase})

	state = finishDueWork(t, applyEvents(t, state, Resumed{}))
	assert.Equal(t, AwaitingAgent, state.GetStatus())
	require.Len(t, state.ListLayers(state.Top), 1)
	assert.Equal(t, CandidateRef(2), state.GetCandidate(state.Top).Merges)
}

func TestExecTimeCountsOncePerDevice(t *testing.T) {
	state := launchCampaign(t)
	state.LaunchConfig.Runtime.Devices, state.SearchConfig.Budget.GPUHours = []string{"0", "1"}, 1
	state = applyEvents(t, state, ExecCharged{900})
	require.NoError(t, state.CheckBudget())
	state = applyEvents(t, state, ExecCharged{900})
	seconds, _ := state.GetDeviceUsage()
	assert.Equal(t, 3600.0, seconds)
	assert.ErrorContains(t, state.CheckBudget(), "1 GPU hours are spent, and gpu_hours is 1")
}

func TestTheDocsHoldTheDiagram(t *testing.T) {
	docs, err := os.ReadFile("../docs/architecture.md")
	require.NoError(t, err)
	assert.Contains(t, string(docs), FormatLifecycleDiagram(), "paste this into docs/architecture.md:\n%s", FormatLifecycleDiagram())
}
