package progress

import (
	"fmt"
	"strings"

	"sgl-diffusion-engine/campaign"
)

// HoldoutNote explains a stack result that has IsFromHoldout set.
const HoldoutNote = "The figures are those of the holdout prompts, which showed clearly less than the benchmark prompts."

// FormatSummary returns the stack's speed-up with its verification status, quality class and requirements.
func FormatSummary(state campaign.State) string {
	result := state.GetStackResult()
	status, verdicts := "NOT CHECKED by the final verification", []*campaign.Verdict{state.GetVerdict(state.Top)}
	if state.HasPassedFinalVerification() {
		status, verdicts = "PASSED the final verification", append(verdicts, state.GetFinalVerdict())
	}
	text := fmt.Sprintf("%s: %s on %s", status, FormatInterval(result.Speedup, result.SpeedupLow, result.SpeedupHigh), state.LaunchConfig.Runtime.Platform)
	if result.Seconds > 0 {
		text += ", " + FormatLatencies(result.BaselineSeconds, result.Seconds) + " per request"
	}
	text += fmt.Sprintf(", quality class %s.", result.QualityClass)
	if result.IsFromHoldout {
		text += " " + HoldoutNote
	}
	if result.QualityClass == campaign.High {
		side := "within"
		for _, verdict := range verdicts {
			if verdict.Quality != nil && !verdict.Quality.MeetsSGLangLimits {
				side = "beyond"
			}
		}
		text += " It is lossy, " + side + " SGLang's own limits."
	}
	if HasSettings(state.GetCandidate(state.Top).Build.Activation) {
		text += " It needs its activation, which the patch does not turn on."
	}
	for _, member := range BuildStack(state).ListPendingMerges() {
		text += fmt.Sprintf(" The accepted %s candidate %s is NOT IN THE PATCH: its merge is pending.", member.Technique, member.Run)
	}
	return text
}

// DescribeFinalVerification says whether the stack passed the final verification, and on which requests. It gives no
// speed-up, because the stack has only one.
func DescribeFinalVerification(state campaign.State) string {
	if !state.HasPassedFinalVerification() {
		return "The result has not passed the final verification, so it is checked on the benchmark prompts only."
	}
	requests := "holdout prompts that the search never used"
	if checks := state.GetFinalVerdict().Checks; len(checks) > 0 {
		requests += ", and with these checks: " + strings.Join(checks, ", ")
	}
	return "The result passed the final verification, which ran the patch in a fresh repository on " + requests + "."
}
