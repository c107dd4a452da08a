package controller

import (
	"fmt"
	"os"
	"time"

	"sgl-diffusion-engine/campaign"
)

const (
	// execChargeInterval bounds the device time that goes unrecorded if exec is killed.
	execChargeInterval = 30 * time.Second
	// execJobFile is empty until the Slurm job of an exec starts.
	execJobFile = "exec.job"
)

// execMeter records in the ledger how long one exec holds the devices.
type execMeter struct {
	home         Campaign
	chargedUntil time.Time
	isQueued     bool // its Slurm job is not known to have started
	stopRequest  chan struct{}
	result       chan error
}

// startExecMeter charges the elapsed time after each interval, until stop. The caller holds the lease.
func (c Campaign) startExecMeter(interval time.Duration) (*execMeter, error) {
	state, err := c.LoadState()
	if err != nil {
		return nil, err
	}
	// The lease's previous holder may have spent the budget.
	if err := state.CheckBudget(); err != nil {
		return nil, err
	}
	meter := &execMeter{
		home: c, chargedUntil: time.Now(), isQueued: state.LaunchConfig.Runtime.Slurm != nil,
		stopRequest: make(chan struct{}), result: make(chan error),
	}
	if meter.isQueued {
		if err := os.WriteFile(c.GetPath(execJobFile), nil, 0o600); err != nil {
			return nil, err
		}
	}
	go meter.chargePeriodically(interval)
	return meter, nil
}

// wrapJobCommand returns a command that marks the start of the Slurm job and then executes argv.
func (m *execMeter) wrapJobCommand(argv []string) []string {
	return append([]string{"/bin/sh", "-c", `echo started >"$1"; shift; exec "$@"`, "exec", m.home.GetPath(execJobFile)}, argv...)
}

// stop charges the remaining time.
func (m *execMeter) stop() error {
	close(m.stopRequest)
	if err := <-m.result; err != nil {
		return fmt.Errorf("recording the device time of exec: %w", err)
	}
	return os.RemoveAll(m.home.GetPath(execJobFile))
}

func (m *execMeter) chargePeriodically(interval time.Duration) {
	ticks := time.Tick(interval)
	for {
		select {
		case <-ticks:
			_ = m.chargeElapsedTime() // after a failure the next charge covers both intervals
		case <-m.stopRequest:
			m.result <- m.chargeElapsedTime()
			return
		}
	}
}

func (m *execMeter) chargeElapsedTime() error {
	if m.isQueued {
		startedAt, hasStarted := m.readJobStart()
		if !hasStarted {
			return nil
		}
		m.isQueued = false
		if startedAt.After(m.chargedUntil) {
			m.chargedUntil = startedAt
		}
	}
	now := time.Now()
	if !now.After(m.chargedUntil) {
		return nil // the file server's clock is ahead of this host's
	}
	if err := m.home.commitWithoutDaemon(campaign.ExecCharged{Seconds: now.Sub(m.chargedUntil).Seconds()}); err != nil {
		return err
	}
	m.chargedUntil = now
	return nil
}

// readJobStart opens the file, since NFS revalidates cached attributes on open and not on stat.
func (m *execMeter) readJobStart() (startedAt time.Time, hasStarted bool) {
	file, err := os.Open(m.home.GetPath(execJobFile))
	if err != nil {
		return startedAt, false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return startedAt, false
	}
	return info.ModTime(), info.Size() > 0
}

// commitWithoutDaemon starts no daemon, which would be a descendant of exec and be killed with its command.
func (c Campaign) commitWithoutDaemon(event campaign.Event) error {
	_, err := c.commitUnderLock(func(campaign.State) ([]campaign.Event, error) { return []campaign.Event{event}, nil })
	return err
}
