package campaign

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/looplab/fsm"
)

// stage is a state of the lifecycle machine. It is stored as State.Phase and State.Hold.
type stage string

const (
	stageNew       = stage(New)
	stageWorking   = stage("WORKING")
	stageAwaiting  = stage(AwaitingAgent)
	stageHeld      = stage("HELD")
	stageReached   = stage(TargetReached)
	stageCertified = stage(UnreachableCertified)
	stageExhausted = stage(SearchSpaceExhausted)
)

// conditions are the inputs of the guards.
type conditions struct {
	dueWork Status // "" if there is none
	ending  stage  // "" if work is due or the search is open
	isHeld  bool
}

// transition is taken when the machine is in one of sources and guard returns true.
type transition struct {
	name        string
	sources     []stage
	destination stage
	guard       func(c conditions, current stage) bool
}

// lifecycle is in order of priority. After each event the machine takes transitions until no guard is true,
// so it selects the next stage and cannot refuse an event.
var lifecycle = []transition{
	{"launch", []stage{stageNew}, stageWorking, func(conditions, stage) bool { return true }},
	{"hold", []stage{stageWorking, stageAwaiting}, stageHeld, func(c conditions, _ stage) bool { return c.isHeld }},
	{"release", []stage{stageHeld}, stageAwaiting, func(c conditions, _ stage) bool { return !c.isHeld }},
	{"start work", []stage{stageAwaiting}, stageWorking, func(c conditions, _ stage) bool { return c.dueWork != "" }},
	{"finish work", []stage{stageWorking}, stageAwaiting, func(c conditions, _ stage) bool { return c.dueWork == "" }},
	{"reach", []stage{stageAwaiting}, stageReached, func(c conditions, _ stage) bool { return c.ending == stageReached }},
	{"certify", []stage{stageAwaiting}, stageCertified, func(c conditions, _ stage) bool { return c.ending == stageCertified }},
	{"exhaust", []stage{stageAwaiting}, stageExhausted, func(c conditions, _ stage) bool { return c.ending == stageExhausted }},
	{"reopen", []stage{stageReached, stageCertified, stageExhausted}, stageAwaiting, func(c conditions, current stage) bool {
		return c.ending != current || c.isHeld
	}},
}

// machines are pooled, since building one costs more than the rest of an event's replay.
var machines = sync.Pool{New: func() any {
	var events fsm.Events
	for _, t := range lifecycle {
		for _, source := range t.sources {
			events = append(events, fsm.EventDesc{Name: t.name, Src: []string{string(source)}, Dst: string(t.destination)})
		}
	}
	return fsm.NewFSM(string(stageNew), events, nil)
}}

// runMachine returns the stage at which the machine stops, starting from start.
func runMachine(start stage, c conditions) (stage, error) {
	machine := machines.Get().(*fsm.FSM)
	defer machines.Put(machine)
	machine.SetState(string(start))
	for {
		current := stage(machine.Current())
		index := slices.IndexFunc(lifecycle, func(t transition) bool { return machine.Can(t.name) && t.guard(c, current) })
		if index < 0 {
			return current, nil
		}
		if err := machine.Event(context.Background(), lifecycle[index].name); err != nil {
			return current, fmt.Errorf("lifecycle transition %q from %s: %w", lifecycle[index].name, current, err)
		}
	}
}

// getStage decodes the stage from the stored Phase and Hold.
func (s State) getStage() stage {
	switch {
	case s.Hold != nil:
		return stageHeld
	case s.Phase == "":
		return stageNew
	case slices.Contains(workingStatuses, s.Phase):
		return stageWorking
	case s.Phase == Searching:
		return stageAwaiting
	}
	return stage(s.Phase)
}

func (s State) evaluateConditions() conditions {
	c := conditions{dueWork: s.findDueWork()}
	if c.dueWork == "" {
		c.ending = stage(s.findEnding())
	}
	// Only a requested pause outlasts the work that it stopped.
	c.isHeld = s.Hold != nil && (s.Hold.IsRequested || c.dueWork != "")
	return c
}

// advanceLifecycle runs the machine from previous and stores the result. Nothing else sets Phase after launch.
func (s *State) advanceLifecycle(previous stage) error {
	c := s.evaluateConditions()
	next, err := runMachine(previous, c)
	if err != nil {
		return err
	}
	if next == stageHeld {
		// The Phase of a held campaign is the one that releasing it leads to.
		c.isHeld = false
		next, err = runMachine(next, c)
	} else {
		s.Hold = nil
	}
	switch {
	case next == stageWorking:
		s.Phase = c.dueWork
	case next == stageAwaiting && s.Claim != nil:
		s.Phase = Searching
	case next == stageAwaiting:
		s.Phase = AwaitingAgent
	default:
		s.Phase, s.Claim = Status(next), nil
	}
	return err
}

// FormatLifecycleDiagram draws the lifecycle in Mermaid.
func FormatLifecycleDiagram() string {
	var diagram strings.Builder
	fmt.Fprintf(&diagram, "stateDiagram-v2\n    [*] --> %s\n", stageNew)
	for _, t := range lifecycle {
		for _, source := range t.sources {
			fmt.Fprintf(&diagram, "    %s --> %s: %s\n", source, t.destination, t.name)
		}
	}
	return diagram.String()
}
