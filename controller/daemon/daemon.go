// Package daemon executes the actions that campaign.PlanActions returns, and commits their events.
//
// It keeps nothing in memory between actions, so it may be killed at any moment.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/signal"
	"syscall"
	"time"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/process"
	"sgl-diffusion-engine/controller/secret"
	"sgl-diffusion-engine/controller/shim"
	"sgl-diffusion-engine/controller/store"
	"sgl-diffusion-engine/controller/workspace"
)

// daemon serves one campaign.
type daemon struct {
	workspace.Workspace
	logger *slog.Logger
}

// actionResult is what an action derived from state. Both event and err may be nil.
type actionResult struct {
	action campaign.Action
	state  campaign.State
	event  campaign.Event
	err    error
}

// Serve runs until no action is due, or until SIGTERM, SIGINT or SIGHUP. Shims outlive it, and the next daemon adopts them.
// The process must have inherited the daemon's lock.
func Serve(ctx context.Context, home workspace.Workspace, logger *slog.Logger) error {
	lock := process.InheritLock(0)
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	logger.Info("daemon started", "version", workspace.GetProgramVersion())
	err := daemon{home, logger}.executeUntilIdle(ctx)
	switch {
	case ctx.Err() != nil:
		logger.Info("daemon stopped", "cause", context.Cause(ctx).Error())
		return nil
	case err != nil:
		logger.Error("daemon failed", "error", secret.RedactMessage(err.Error()))
		return err
	}
	logger.Info("daemon idle")
	// A command that added work just now saw the lock held, and started no daemon.
	if err := lock.Close(); err != nil {
		return err
	}
	state, err := home.LoadState()
	if err == nil {
		_, err = home.StartDaemonIfBusy(state)
	}
	return err
}

func (d daemon) executeUntilIdle(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go d.renewHostLease(ctx)
	isRunning, results := map[campaign.Action]bool{}, make(chan actionResult)
	for {
		state, err := d.LoadState()
		if err != nil {
			return err
		}
		for _, action := range campaign.PlanActions(state) {
			if !isRunning[action] {
				isRunning[action] = true
				go d.sendResult(ctx, state, action, results)
			}
		}
		if len(isRunning) == 0 {
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case result := <-results:
			delete(isRunning, result.action)
			if err := d.commitResult(ctx, result); err != nil {
				return err
			}
		}
	}
}

func (d daemon) sendResult(ctx context.Context, state campaign.State, action campaign.Action, results chan<- actionResult) {
	event, err := d.executeAction(ctx, state, action)
	select {
	case results <- actionResult{action, state, event, err}:
	case <-ctx.Done():
	}
}

func (d daemon) renewHostLease(ctx context.Context) {
	for ticks := time.Tick(store.HostLease / 4); ; {
		select {
		case <-ticks:
			d.GetStore().HoldHost()
		case <-ctx.Done():
			return
		}
	}
}

// commitResult commits an action's event. An action that failed holds the campaign, unless a run is active.
// If the state has changed meanwhile, nothing is committed and the action is planned again.
func (d daemon) commitResult(ctx context.Context, result actionResult) error {
	event, logger := result.event, d.logger.With("action", fmt.Sprintf("%T%+[1]v", result.action))
	if result.err != nil {
		if ctx.Err() != nil || result.state.GetActiveRun() != nil {
			return result.err
		}
		cause := d.NewRedactor(result.state).Redact(result.err.Error())
		logger.Error("action failed", "error", cause)
		event = newHold(campaign.InfraBlocked, "%s", cause)
	}
	if event == nil {
		return nil
	}
	kind := campaign.GetEventKind(event)
	process.CrashPoint("before-" + kind)
	state, err := d.CommitEvents(result.state.Seq, event)
	if errors.Is(err, store.ErrStale) {
		return nil
	}
	if err != nil {
		return err
	}
	logger.Info("event committed", "event", kind, "seq", state.Seq, "status", state.GetStatus())
	if sealed, isSealed := event.(campaign.RunSealed); isSealed {
		process.CrashPoint("before-clear")
		// A crash here leaves temporary files, which gc removes. The other order could start the run a second time.
		return shim.RunHandle{Dir: d.Dir, Run: sealed.Run}.RemoveTemporaryDirs()
	}
	return nil
}

func newHold(status campaign.Status, format string, args ...any) campaign.Event {
	return campaign.Held{Status: status, Cause: fmt.Sprintf(format, args...)}
}
