package main

import (
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller"
	"sgl-diffusion-engine/progress"
)

// jobResult reports campaign.State.Job, the latest command that could start runs. The commands that wait share it,
// since each may complete another's job: resume continues a launch, and review continues an export.
type jobResult struct {
	campaignEnvelope
	waitFields
	launchFields
	*stackFields
	*exportFields
	Platform *string `json:"platform,omitzero"`
	// Notices are about the launch, or about ProfileRun.
	Notices     *[]string             `json:"notices,omitzero"`
	Verdict     *campaign.Verdict     `json:"verdict,omitzero"`
	Review      *controller.Review    `json:"review,omitzero"`
	Certificate *campaign.Certificate `json:"certificate,omitzero"`
	ProfileRun  string                `json:"profile_run,omitzero"`
}

type stackFields struct {
	Stack        progress.Stack  `json:"stack"`
	StackSpeedup float64         `json:"integrated_stack_speedup"`
	Target       campaign.Target `json:"target_speedup"`
}

// addJobResult fills result from state.Job. A hold is an error, since the job did not finish.
func (inv *invocation) addJobResult(result *jobResult, state campaign.State) (err error) {
	defer inv.appendState(state)
	if state.Job.Command == "launch" {
		inv.addLaunchResult(result, state)
	}
	if state.FindVerdict(state.Job.Candidate) != nil {
		inv.addVerdict(result, *progress.GetDisplayedVerdict(state, state.Job.Candidate.GetID()))
	} else if state.Job.Candidate.IsSet() && state.Hold == nil {
		return &campaign.Error{Code: "cancelled", Message: "the measurement was cancelled, so there is no verdict"}
	}
	if state.Hold != nil {
		return &campaign.Error{Code: strings.ToLower(string(state.Hold.Status)), Message: state.Hold.Cause}
	}
	if state.Job.Command != "launch" {
		inv.addStack(result, state)
	}
	if state.Job.Command == "certify" && state.Certificate != nil {
		inv.addCertificate(result, *state.Certificate)
	}
	inv.addProfileRun(result, state)
	if state.Job.Command == "export" && state.GetBlockingReview() == nil {
		return inv.exportVerifiedStack(result, state)
	}
	result.Review, err = inv.reportPendingReview(state)
	return err
}

// addVerdict sets exit code 4 unless verdict passes.
func (inv *invocation) addVerdict(result *jobResult, verdict campaign.Verdict) {
	result.Verdict = &verdict
	if verdict.Run == "" {
		inv.appendLine("%s, without a run", verdict.Outcome)
	} else {
		inv.appendLine("%s (%s)", verdict.Outcome, verdict.Run)
	}
	if verdict.Gain > 0 {
		inv.appendSpeed(verdict)
	}
	inv.appendCosts(verdict.Costs)
	if verdict.Quality != nil {
		inv.appendLine("  quality: %s; %s", verdict.QualityClass, progress.FormatQuality(*verdict.Quality))
	}
	inv.appendFindings(verdict.Findings)
	if !verdict.Outcome.IsPassing() {
		inv.exitCode = exitRefused
	}
}

func (inv *invocation) addStack(result *jobResult, state campaign.State) {
	stack := progress.BuildStack(state)
	result.stackFields = &stackFields{Stack: stack, StackSpeedup: stack.Speedup, Target: state.SearchConfig.Target}
	result.Platform = new(state.LaunchConfig.Runtime.Platform)
	inv.appendStack(stack, float64(state.SearchConfig.Target))
	if state.LaunchConfig.Runtime.Platform == campaign.CPU && (result.Verdict == nil || result.Verdict.Run != "") {
		inv.appendLine("  measured on the CPU")
	}
}

// addProfileRun reports the profile that measure --profile requested, if any.
func (inv *invocation) addProfileRun(result *jobResult, state campaign.State) {
	candidate := state.GetCandidate(state.Job.Candidate.GetID())
	if state.Job.Command == "profile" {
		candidate = state.GetCandidate(state.Top)
	} else if !candidate.Profiled {
		return
	}
	profile, exists := state.Profiles[candidate.Build.Key]
	if !exists {
		inv.appendLine("not profiled: the candidate's outputs failed verification")
		return
	}
	result.ProfileRun = profile.Run
	result.Notices = &profile.Notices
	inv.appendLine("profiled: see profile --run %s; add --against %s to compare with the baseline", profile.Run, state.Profiles[campaign.BaseKey].Run)
	inv.appendNotices(profile.Notices)
}
