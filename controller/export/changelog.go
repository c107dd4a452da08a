package export

import (
	"bytes"
	"fmt"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/store"
	"sgl-diffusion-engine/progress"
)

// formatChangelog returns one Markdown list item for each ledger entry that describeEvent describes, oldest first.
func formatChangelog(state campaign.State, entries []store.Entry) ([]byte, error) {
	page := bytes.NewBufferString("# The campaign's ledger\n\nTimes are in UTC.\n\n")
	startedRunCount := 0
	for _, entry := range entries[:state.Seq] {
		event, err := entry.Event()
		if err != nil {
			return nil, err
		}
		text := describeEvent(state, event)
		if count := countStartedRuns(event); count > 0 {
			text = describeStartedRuns(state.Runs[startedRunCount:][:count])
			startedRunCount += count
		}
		if text != "" {
			fmt.Fprintf(page, "- %s %s\n", entry.At.Format("2006-01-02 15:04:05"), escapeMarkdown(text))
		}
	}
	return page.Bytes(), nil
}

// countStartedRuns returns the number of runs that event appends to the state.
func countStartedRuns(event campaign.Event) int {
	if block, isBlock := event.(campaign.BlockStarted); isBlock {
		return len(block.Plans)
	}
	if campaign.GetEventKind(event) == "run_started" { // format 1
		return 1
	}
	return 0
}

func describeStartedRuns(runs []campaign.Run) string {
	var names []string
	for _, run := range runs {
		names = append(names, formatRunName(run))
	}
	if len(runs) == 1 {
		return "Started the " + names[0] + "."
	}
	return "Started a block on one device allocation: " + strings.Join(names, ", then ") + "."
}

func formatRunName(run campaign.Run) string {
	name := progress.FormatPurpose(run.Purpose) + " run " + run.ID
	if run.Candidate != campaign.Base {
		name += " of " + run.Candidate.String()
	}
	return name
}

func describeRunResult(run campaign.Run, result campaign.RunResult) string {
	outcome := string(result.Outcome)
	switch result.Outcome {
	case campaign.RunSkipped:
		return fmt.Sprintf("The %s was skipped, because an earlier run of its block did not complete.", formatRunName(run))
	case campaign.RunStoppedEarly:
		outcome = "stopped early (too slow to pass)"
	case campaign.RunOutdated:
		outcome = "outdated (the installed packages changed)"
	}
	return fmt.Sprintf("The %s: %s after %.0f s.", formatRunName(run), outcome, result.WallSeconds)
}

// describeEvent returns the changelog text of event, or "" if it has none. state is the state after the last event.
func describeEvent(state campaign.State, event campaign.Event) string {
	switch e := event.(type) {
	case campaign.Launched:
		return fmt.Sprintf("Launched on commit %.12s, with a target of %.2fx.", e.LaunchConfig.Commit, e.SearchConfig.Target)
	case campaign.RunSealed:
		run, _ := state.FindRun(e.Run) // the ledger has it
		return describeRunResult(run, e.Result)
	case campaign.ExecCharged:
		return fmt.Sprintf("An exec command used the devices for %.0f s, which counts toward the budget.", e.Seconds)
	case campaign.Baselined:
		return fmt.Sprintf("The baseline latency is %.4f s per request.", e.Seconds)
	case campaign.Claimed:
		return fmt.Sprintf("Claimed %s.", e.Technique)
	case campaign.Proposed:
		verb := "Requested a measurement of"
		if e.Candidate.Submitted {
			verb = "Submitted"
		}
		return fmt.Sprintf("%s %s: %s", verb, e.Candidate.ID.String(), e.Candidate.Delivery.Hypothesis)
	case campaign.Merged:
		return fmt.Sprintf("Merged %s onto the stack as %s.", e.Candidate.Merges.GetID().String(), e.Candidate.ID.String())
	case campaign.MergeFailed:
		return "An accepted candidate was left out of the stack: " + e.Reason
	case campaign.Judged:
		return describeVerdict(e.Candidate.String(), e.Verdict)
	case campaign.FinalVerificationJudged:
		return describeVerdict("Final verification", e.Verdict)
	case campaign.Reviewed:
		result := "failed"
		if e.Pass {
			result = "passed"
		}
		return fmt.Sprintf("The agent's review %s run %s: %s", result, e.Run, e.Note)
	case campaign.Skipped:
		return fmt.Sprintf("Skipped %s as %s: %s", e.Technique, e.Classification, e.Reason)
	case campaign.Dropped:
		return fmt.Sprintf("Dropped %s from the stack.", e.Run)
	case campaign.Amended:
		return fmt.Sprintf("Amended the search configuration from %s to %s. %s", campaign.JSON(e.Before), campaign.JSON(e.After), e.Reason)
	case campaign.Certified:
		return "Certified that the target is unreachable: " + e.Certificate.Reason
	case campaign.Held:
		return fmt.Sprintf("%s: %s", e.Status, e.Cause)
	case campaign.Cancelled, campaign.PauseRequested, campaign.Resumed:
		return "The campaign was " + campaign.GetEventKind(event) + "."
	}
	return ""
}

func describeVerdict(subject string, v campaign.Verdict) string {
	text := fmt.Sprintf("%s: %s", subject, v.Outcome)
	if v.Speedup > 0 {
		text += ", at " + progress.FormatInterval(v.Speedup, v.SpeedupLow, v.SpeedupHigh) + " over the baseline"
	}
	return text + ". " + v.Findings.String()
}
