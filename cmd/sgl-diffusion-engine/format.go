package main

import (
	"fmt"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/progress"
)

func formatSpeedup(speedup float64) string {
	if speedup == 0 {
		return "unknown"
	}
	return fmt.Sprintf("%.2fx", speedup)
}

// appendSpeed adds the speed-up and the latencies of verdict. A candidate on the baseline has no separate gain.
func (r *response) appendSpeed(verdict campaign.Verdict) {
	speed := progress.FormatInterval(verdict.Speedup, verdict.SpeedupLow, verdict.SpeedupHigh) + " over the baseline"
	if verdict.Gain != verdict.Speedup {
		speed += "; " + progress.FormatSpeedup(verdict.Gain) + " over its parent"
	}
	r.appendLine("  speed:   %s", speed)
	if verdict.Seconds > 0 {
		r.appendLine("  latency: %s per request", progress.FormatLatencies(verdict.BaselineSeconds, verdict.Seconds))
	}
	r.appendScenarios(verdict.Scenarios)
}

func (r *response) appendScenarios(scenarios []campaign.ScenarioResult) {
	for _, scenario := range scenarios {
		r.appendLine("  scenario %s: %s, %s", scenario.Name, progress.FormatInterval(scenario.Speedup, scenario.SpeedupLow, scenario.SpeedupHigh),
			progress.FormatLatencies(scenario.BaselineSeconds, scenario.Seconds))
	}
}

func (r *response) appendCosts(costs campaign.Costs) {
	for _, cost := range progress.ListCosts(costs) {
		r.appendLine("  %s: %s → %s", strings.ToLower(cost.Name), cost.Baseline, cost.Candidate)
	}
}

func (r *response) appendFindings(findings campaign.Findings) {
	for _, finding := range findings {
		r.appendLine("  %s: %s", finding.Code, finding.Message)
	}
}

func (r *response) appendNotices(notices []string) {
	for _, notice := range notices {
		r.appendLine("notice: %s", notice)
	}
}

func (r *response) appendStack(stack progress.Stack, target float64) {
	r.appendLine("stack: %s over the baseline, target %.2fx", progress.FormatInterval(stack.Speedup, stack.SpeedupLow, stack.SpeedupHigh), target)
	if stack.IsFromHoldout {
		r.appendLine("  %s", progress.HoldoutNote)
	}
	for _, member := range stack.Members {
		r.appendLine("  %s %s: %s, %s", member.Run, member.Technique, progress.FormatSpeedup(member.Gain), member.QualityClass)
	}
	for _, member := range stack.LeftOut {
		r.appendLine("  %s %s is excluded: %s", member.Run, member.Technique, member.Reason)
	}
}

// appendWorkOrder adds nothing if order is nil.
func (r *response) appendWorkOrder(order *progress.WorkOrder) {
	if order == nil {
		return
	}
	r.appendLine("work order: %s, on the %s\n  worktree: %s\n  delivery: %s", order.Technique, order.On, order.Worktree, order.DeliveryPath)
	for _, path := range order.Conflicts {
		r.appendLine("  conflict between your earlier edits and the stack: %s", path)
	}
	for _, file := range order.SavedFiles {
		if file.Kind == campaign.Deleted {
			r.appendLine("  you deleted %s and the stack changed it; recorded as %s", file.Path, file.SavedAs)
		} else {
			r.appendLine("  your %s %s could not be merged; it is saved as %s", file.Kind, file.Path, file.SavedAs)
		}
	}
}
