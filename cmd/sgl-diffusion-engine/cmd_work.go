package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller"
	"sgl-diffusion-engine/progress"
)

// maxWorkResponseBytes limits work --json, which an agent reads in every round.
const maxWorkResponseBytes = 7900

var workSpec = commandSpec{
	name: "work", usage: "show what an agent needs to continue: the remaining speed-up, untried methods, failures and allowed commands",
	handler: newHandler(runWork),
}

type workResponse struct {
	campaignEnvelope
	progress.WorkSummary
	MissingSources []string            `json:"missing_knowledge,omitempty"`
	WorkOrder      *progress.WorkOrder `json:"work_order,omitzero"`
	Review         *controller.Review  `json:"review,omitzero"`
}

func runWork(inv *invocation) (*workResponse, error) {
	summary, err := inv.loadSummary()
	if err != nil {
		return nil, err
	}
	body := &workResponse{WorkSummary: *summary.WorkSummary}
	inv.appendWorkSummary(summary.WorkSummary)
	body.MissingSources = inv.reportMissingSources()
	body.WorkOrder = inv.campaign.LocateWorkOrder(summary.Position.WorkOrder)
	if body.WorkOrder != nil {
		// AGENT-WORK.json has both fields.
		body.WorkOrder.Rules = nil
		body.WorkOrder.Inherited = campaign.Activation{}
	}
	inv.appendWorkOrder(body.WorkOrder)
	if summary.IsReviewDue {
		body.Review, err = inv.loadPendingReview()
	}
	inv.appendStatus(summary.Position)
	inv.status.NeverTried = nil // omitted, since Fit cannot shorten it
	inv.fillCommonFields(body)
	fixedBytes := len(campaign.JSON(body)) - len(campaign.JSON(body.WorkSummary))
	body.TruncateToSize(maxWorkResponseBytes - fixedBytes)
	return body, err
}

func (inv *invocation) loadPendingReview() (*controller.Review, error) {
	state, err := inv.campaign.LoadState()
	if err != nil {
		return nil, err
	}
	return inv.reportPendingReview(state)
}

func (r *response) appendWorkSummary(s *progress.WorkSummary) {
	r.appendLine("%s on %s, quality %s", s.Model, s.Platform, s.Quality)
	r.appendStack(s.Stack, s.Target)
	r.appendLine("gap: %.2fx, the further speed-up that the stack needs to reach target_speedup %.2fx", s.Gap, s.Target)
	r.appendLine("noise: %.1f%% run-to-run variation in latency; a gain below about %.0f%% is not detectable, so combine such changes in one candidate", 100*s.Noise, max(2, 400*s.Noise))
	r.appendLine("cost: %.0f device-seconds used, about %.0f device-seconds for the next run", s.GPUSeconds, s.NextRun)
	r.appendLine("share of request latency, by stage and operator class (see profile):")
	names := slices.Sorted(maps.Keys(s.Shares))
	slices.SortStableFunc(names, func(x, y string) int { return cmp.Compare(s.Shares[y], s.Shares[x]) })
	for _, name := range names {
		r.appendLine("  %4.1f%% %s", 100*s.Shares[name], name)
	}
	r.appendLine("lossless speed-up: estimate %s, upper bound %s. %s", formatSpeedup(s.Exact.Estimate), formatSpeedup(s.Exact.Bound), s.Exact.Meaning)
	for _, route := range s.Routes {
		detail := cmp.Or(route.Reason, "maximum speed-up of its best method "+formatSpeedup(route.Ceiling))
		r.appendLine("%s: %s, consecutive failures left %d, %s", route.Technique, route.State, route.RemainingFailureCount, detail)
	}
	r.appendLine("untried methods, by maximum speed-up (see catalog --method NAME):")
	for _, advice := range s.Methods {
		r.appendLine("  at most %s  %s: %s", formatSpeedup(advice.Ceiling), advice.Method, advice.Does)
	}
	r.appendLine("untried switches: %s", strings.Join(s.Switches, ", "))
	for reason, methods := range campaign.Sorted(s.RuledOut) {
		subject := methods[0]
		if len(methods) > 1 {
			subject += fmt.Sprintf(" and %d more", len(methods)-1)
		}
		r.appendLine("ruled out: %s (reason: %s)", subject, reason)
	}
	for _, failure := range s.Failed {
		r.appendLine("failed %s %s: %s", failure.Technique, failure.Run, failure.Hypothesis)
		r.appendFindings(failure.Findings)
	}
}
