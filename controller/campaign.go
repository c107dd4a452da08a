// Package controller holds the command handlers. Each derives events from the current state and commits them.
// The daemon does the work that follows.
package controller

import (
	"errors"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/process"
	"sgl-diffusion-engine/controller/shim"
	"sgl-diffusion-engine/controller/store"
	"sgl-diffusion-engine/controller/workspace"
)

// Campaign is the target of commands.
type Campaign struct{ workspace.Workspace }

// executeCommand holds the command lock, commits the events that deriveEvents returns, and starts the daemon if work is due.
// If the daemon commits first, deriveEvents is called again.
func (c Campaign) executeCommand(deriveEvents func(campaign.State) ([]campaign.Event, error)) (campaign.State, error) {
	state, err := c.commitUnderLock(deriveEvents)
	if err == nil {
		_, err = c.StartDaemonIfBusy(state)
	}
	return state, err
}

func (c Campaign) commitUnderLock(deriveEvents func(campaign.State) ([]campaign.Event, error)) (campaign.State, error) {
	lock, err := process.Lock(c.GetPath(workspace.CommandLock))
	if err != nil {
		return campaign.State{}, err
	}
	defer lock.Close()
	for {
		state, err := c.LoadState()
		if err != nil {
			return state, err
		}
		events, err := deriveEvents(state)
		if err != nil || len(events) == 0 {
			return state, err
		}
		process.CrashPoint("before-commit")
		if state, err = c.CommitEvents(state.Seq, events...); !errors.Is(err, store.ErrStale) {
			return state, err
		}
	}
}

// RecordEvent commits an event that needs no preparation, unless it is already in effect.
func (c Campaign) RecordEvent(event campaign.Event) (campaign.State, error) {
	return c.executeCommand(func(state campaign.State) ([]campaign.Event, error) {
		if state.IsInEffect(event) {
			return nil, nil
		}
		return []campaign.Event{event}, nil
	})
}

// Interrupt commits a cancellation or a pause, and cancels the active runs.
func (c Campaign) Interrupt(event campaign.Event) (campaign.State, error) {
	state, err := c.RecordEvent(event)
	if err != nil {
		return state, err
	}
	for _, run := range state.ListRuns(campaign.Run.IsActive) {
		err = errors.Join(err, c.GetRunHandle(run.ID).Cancel())
	}
	return state, err
}

// GetRunHandle gives access to a run that is not sealed yet.
func (c Campaign) GetRunHandle(run string) shim.RunHandle {
	return shim.RunHandle{Dir: c.Dir, Run: run}
}
