package main

import (
	"fmt"
	"time"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/progress"
)

var waitSpec = commandSpec{
	name: "wait", usage: "wait for the active runs, and print the result of the command that started them", canWait: true,
	handler: newHandler(runWait),
}

type waitResponse struct{ jobResult }

type waitFields struct {
	// IsRunning is true if --detach or --timeout ended the wait.
	IsRunning bool `json:"running,omitzero"`
}

func runWait(inv *invocation) (*waitResponse, error) {
	body := &waitResponse{}
	return body, inv.waitForJob(&body.jobResult)
}

// waitUntilIdle blocks until no work is pending. If --detach or --timeout ends the wait first, it reports that in
// fields and with exit code 8. isIdle is false then, and on an error.
func (inv *invocation) waitUntilIdle(fields *waitFields) (state campaign.State, isIdle bool, err error) {
	deadline := inv.startedAt.Add(inv.Duration("timeout"))
	// The runs of a block take turns, so a line can become current twice.
	isPrinted := map[string]bool{"": true}
	state, err = inv.campaign.WaitUntilIdle(func(state campaign.State) bool {
		for _, line := range []string{explainActiveBlock(state), inv.describeActivity(state)} {
			if !isPrinted[line] {
				isPrinted[line] = true
				logProgress("%s", line)
			}
		}
		return !inv.Bool("detach") && (!inv.IsSet("timeout") || time.Now().Before(deadline))
	})
	if err != nil {
		return state, false, err
	}
	if !state.IsBusy() {
		return state, true, nil
	}
	fields.IsRunning = true
	inv.exitCode = exitRunning
	inv.appendLine("still running")
	inv.appendState(state)
	return state, false, nil
}

// explainActiveBlock returns a progress line with the reason for the active block, or "".
func explainActiveBlock(state campaign.State) string {
	run := state.GetActiveRun()
	if run == nil || run.Reason == "" {
		return ""
	}
	return fmt.Sprintf("%s starts a block: %s", state.ListBlockRuns(run.Block)[0].ID, run.Reason)
}

// describeActivity returns a progress line for the active run or the hold, or "".
func (inv *invocation) describeActivity(state campaign.State) string {
	run := inv.campaign.FindExecutingRun(state)
	if run == nil {
		if state.Hold != nil {
			return fmt.Sprintf("%s: %s", state.GetStatus(), progress.DescribeActivity(state))
		}
		return ""
	}
	switch status := inv.campaign.GetRunHandle(run.ID).ReadStatus(); status.Stage {
	case evidence.Loading, evidence.WarmingUp:
		return fmt.Sprintf("%s %s: %s", run.ID, progress.FormatPurpose(run.Purpose), status.Stage)
	case evidence.Scoring:
		return fmt.Sprintf("%s %s: request %d of %d", run.ID, progress.FormatPurpose(run.Purpose), min(status.ScoredCount+1, status.PlannedCount), status.PlannedCount)
	default:
		return ""
	}
}

// waitForJob waits until the campaign is idle and fills result. An unfinished launch still reports its workload.
func (inv *invocation) waitForJob(result *jobResult) error {
	state, isIdle, err := inv.waitUntilIdle(&result.waitFields)
	if isIdle {
		return inv.addJobResult(result, state)
	}
	if state.Job.Command == "launch" {
		result.setLaunchConfig(state)
	}
	return err
}

// recordAndWait commits event and waits for the runs that it causes.
func (inv *invocation) recordAndWait(result *jobResult, event campaign.Event) error {
	if _, err := inv.campaign.RecordEvent(event); err != nil {
		return err
	}
	return inv.waitForJob(result)
}
