package verifier

import (
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/evidence/trace"
)

// checkDeclaredLogs looks in a run's log for the text that each layer of its stack declares.
func checkDeclaredLogs(layers []campaign.Candidate, run, reference *evidence.Record) (findings campaign.Findings) {
	for i, layer := range layers {
		for _, text := range layer.Delivery.Engagement.Log {
			switch isNewest := i == len(layers)-1; {
			case strings.Contains(reference.Log, text):
				findings.Add(campaign.InvalidDelivery, "the baseline also logs %q, so it shows nothing. Name text that only an engaged run prints.", text)
			case strings.Contains(run.Log, text), strings.Contains(run.LaterLog, text):
			case isNewest:
				findings.Add(campaign.NotEngaged, "the log lacks %q, so the change stayed off. Read it with logs --run %s.", text, run.Run)
			default:
				findings.Add(campaign.NotEngaged, "the log lacks %q, so this change turned off the accepted %s candidate %s. To replace that one, drop it first.",
					text, layer.Technique, layer.Verdict.Run)
			}
		}
	}
	return findings
}

// checkEffect finds a change that left no trace in its run, which noise could otherwise carry into the stack.
func checkEffect(proposal Proposal, run, parent *evidence.Record) (findings campaign.Findings) {
	edits := proposal.listEffectiveEdits()
	if !proposal.changesSetup() && len(Subtract(edits, run.Access.NotImported)) == 0 {
		findings.Add(campaign.IneffectiveEdit, "the run imported none of the changed files (%s). Edit code that this workload runs.", FormatList(edits))
	}
	findings.Join(proposal.policy.CheckEffect(proposal, run, parent))
	return findings
}

func hasKernel(record *evidence.Record, kernel string) bool {
	return record.Profile != nil && slices.ContainsFunc(record.Profile.Kernels, func(row trace.Kernel) bool {
		return strings.Contains(row.Name, kernel) || strings.Contains(row.Operator, kernel)
	})
}

// checkDeclaredKernels looks in the candidate's trace for the kernels that any layer of its stack names.
func (e *evaluation) checkDeclaredKernels(candidate campaign.Candidate) error {
	for _, layer := range e.state.ListLayers(candidate.ID) {
		for _, kernel := range layer.Delivery.Engagement.Kernels {
			run := FindProfileRun(e.state, candidate.Build.Key)
			if run == nil {
				e.requireBlock("the delivery names a kernel, which only a trace shows", campaign.RunPlan{Purpose: campaign.ProfileRun, Candidate: candidate.ID})
				return nil
			}
			record, err := e.readRecord(*run)
			if err != nil {
				return err
			}
			baseline, err := e.readRecord(*FindProfileRun(e.state, campaign.BaseKey))
			if err != nil {
				return err
			}
			switch findings := &e.verdict.Findings; {
			case hasKernel(baseline, kernel):
				findings.Add(campaign.InvalidDelivery, "the baseline also launches %q, so it shows nothing. Name a kernel that only an engaged run has.", kernel)
			case record.Profile == nil:
				findings.Add(campaign.NotEngaged, "%s gave no trace in which to look for %q: %s", run.ID, kernel, record.ExplainMissingProfile())
			case !hasKernel(record, kernel):
				findings.Add(campaign.NotEngaged, "the trace lacks the kernel %q of the %s change. See what ran with profile --run %s.%s",
					kernel, layer.Technique, run.ID, strings.Join(append([]string{""}, record.Profile.Notices...), " "))
			}
		}
	}
	return nil
}
