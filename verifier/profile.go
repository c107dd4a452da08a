package verifier

import (
	"fmt"
	"slices"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
)

// FindProfileRun returns the newest complete or failed profile run of the build with key, or nil.
func FindProfileRun(state campaign.State, key string) *campaign.Run {
	for i, run := range slices.Backward(state.Runs) {
		if run.Key == key && run.Purpose == campaign.ProfileRun && (run.HasOutcome(campaign.RunComplete) || run.HasOutcome(campaign.RunStopped)) {
			return &state.Runs[i]
		}
	}
	return nil
}

// SummarizeProfile returns the profile of candidate, or the run that it needs. A failed profiler gives a profile without stages.
func (v Verifier) SummarizeProfile(state campaign.State, candidate campaign.CandidateID) (profile campaign.Profile, requiredBlock []campaign.RunPlan, err error) {
	profile = campaign.Profile{Key: state.GetCandidate(candidate).Build.Key, Stages: map[string]campaign.StageProfile{}, RulesVersion: v.GetRulesVersion()}
	run := FindProfileRun(state, profile.Key)
	if run == nil {
		return profile, []campaign.RunPlan{{Purpose: campaign.ProfileRun, Candidate: candidate}}, nil
	}
	record, err := v.Evidence.ReadRecord(run.ID, run.Result.Digest)
	if err != nil {
		return profile, nil, err
	}
	profile.Run = run.ID
	if state.LaunchConfig.Runtime.Platform != campaign.CPU {
		profile.SynchronizedSeconds = findFastestStageTimes(slices.Concat(record.Warmups, record.Scored))
	}
	if record.Profile == nil {
		profile.Notices = []string{fmt.Sprintf("The profile run %s gave no trace, so only the time per stage is known: %s", run.ID, record.ExplainMissingProfile())}
		return profile, nil, nil
	}
	profile.Stages, profile.Notices = v.Policy.SummarizeStages(state, record), record.Profile.Notices
	return profile, nil, nil
}

func findFastestStageTimes(measurements []evidence.Measurement) map[string]float64 {
	fastest := map[string]float64{}
	for _, measurement := range measurements {
		for stage, seconds := range measurement.StageSeconds {
			if least, isKnown := fastest[stage]; !isKnown || seconds < least {
				fastest[stage] = seconds
			}
		}
	}
	return fastest
}
