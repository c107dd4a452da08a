package diffusion

import (
	"cmp"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/catalog/switches"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/verifier"
)

// CheckEngagement implements verifier.Policy.
func (Policy) CheckEngagement(criteria verifier.RunCriteria, run *evidence.Record) (findings campaign.Findings) {
	for _, feature := range listAddedSwitches(criteria, run) {
		if !feature.IsEngaged(run.Log) {
			findings.Add(campaign.NotEngaged, "%s is switched on, but the log does not show it at work.%s",
				feature.Name, cmp.Or(quoteInactiveReason(feature, run.Log, criteria.Reference.Log), " Another switch may override it."))
		}
	}
	return findings
}

// CheckEffect finds a lossy switch that changed no pixel, and so did nothing.
func (Policy) CheckEffect(proposal verifier.Proposal, run, parent *evidence.Record) (findings campaign.Findings) {
	outputs, parentOutputs := run.ListScoredOutputs(), parent.ListScoredOutputs()
	hasSamePixels := slices.EqualFunc(outputs, parentOutputs[:min(len(outputs), len(parentOutputs))], func(a, b evidence.NamedOutput) bool {
		return a.Clip != nil && b.Clip != nil && HasSameContent(*a.Clip, *b.Clip)
	})
	baseline := proposal.State.LaunchConfig.GetActivation()
	before := switches.Configuration{Activation: baseline.With(proposal.GetParent().Build.Activation), Settings: parent.Settings}
	after := switches.Configuration{Activation: baseline.With(proposal.Candidate.Build.Activation), Settings: run.Settings}
	for _, feature := range switches.ListAdded(before, after) {
		if feature.Approximate && hasSamePixels {
			findings.Add(campaign.NotEngaged, "%s is switched on, but every pixel equals the parent's, so it did nothing on this model.%s Remove it.",
				feature.Name, quoteInactiveReason(feature, run.Log, parent.Log))
		}
	}
	return findings
}

// listAddedSwitches lists the features that are on beyond those of the user's command. Without a run it reads the activation alone.
func listAddedSwitches(criteria verifier.RunCriteria, run *evidence.Record) []switches.Switch {
	var settings campaign.Params
	if run != nil {
		settings = run.Settings
	}
	before := switches.Configuration{Activation: criteria.BaselineActivation, Settings: criteria.GetReference().Settings}
	if run == nil {
		before.Settings = nil
	}
	return switches.ListAdded(before, switches.Configuration{Activation: criteria.BaselineActivation.With(criteria.Build.Activation), Settings: settings})
}

// quoteInactiveReason returns a sentence with the log line that says why feature stayed off, or "".
func quoteInactiveReason(feature switches.Switch, log, baselineLog string) string {
	if reason := feature.FindInactiveReason(log, baselineLog); reason != "" {
		return " The log says: " + strings.TrimSuffix(reason, ".") + "."
	}
	return ""
}
