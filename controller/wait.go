package controller

import (
	"fmt"
	"os"
	"time"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/workspace"
	"sgl-diffusion-engine/evidence/runlog"
	"sgl-diffusion-engine/progress"
)

// maxDaemonRestarts is how often WaitUntilIdle starts a daemon that commits nothing.
const maxDaemonRestarts = 3

// WaitUntilIdle returns when no work is due, or when shouldContinue, which is called on every poll, returns false.
func (c Campaign) WaitUntilIdle(shouldContinue func(campaign.State) bool) (state campaign.State, err error) {
	const minInterval, maxInterval = 5 * time.Millisecond, 100 * time.Millisecond
	var changedAt, loadedAt time.Time
	restartCount := 0
	for interval := minInterval; ; interval = min(interval*5/4, maxInterval) {
		// The modification time of the progress file says when the state is worth loading again.
		info, err := os.Stat(c.GetPath(progress.File))
		if err != nil || !info.ModTime().Equal(changedAt) || time.Since(loadedAt) > time.Second {
			if err == nil {
				changedAt = info.ModTime()
			}
			previousSeq := state.Seq
			if state, err = c.LoadState(); err != nil {
				return state, err
			}
			loadedAt = time.Now()
			if state.Seq != previousSeq {
				restartCount, interval = 0, minInterval
			}
		}
		isStarted, err := c.StartDaemonIfBusy(state)
		if err != nil || !state.IsBusy() || !shouldContinue(state) {
			return state, err
		}
		if isStarted {
			restartCount, changedAt = restartCount+1, time.Time{}
		}
		if restartCount > maxDaemonRestarts {
			return state, c.describeDaemonFailure()
		}
		time.Sleep(interval)
	}
}

func (c Campaign) describeDaemonFailure() error {
	path := c.GetPath(workspace.LogFile)
	log, _ := os.ReadFile(path) // the daemon may have logged nothing
	return fmt.Errorf("the daemon exited %d times without committing an event. The end of %s says: %s", maxDaemonRestarts, path, runlog.GetLastLines(string(log), 1))
}
