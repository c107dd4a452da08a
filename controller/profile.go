package controller

import (
	"cmp"
	"fmt"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence/trace"
	"sgl-diffusion-engine/verifier"
)

// RunProfile is the digest of one profile run.
type RunProfile struct {
	Digest *trace.Digest
	RunID  string
	// StepCount is how many denoising steps the digest covers, or 0 if that is unknown.
	StepCount int
}

// LoadProfile returns the profile of the build that the run id executed or, if id is "", the stack's nearest.
func (c Campaign) LoadProfile(state campaign.State, id string) (RunProfile, error) {
	id = cmp.Or(id, state.GetStackProfile().Run)
	if id == "" {
		return RunProfile{}, campaign.Illegal("the baseline is not profiled yet")
	}
	asked, err := state.FindRun(id)
	if err != nil {
		return RunProfile{}, err
	}
	run := verifier.FindProfileRun(state, asked.Key)
	if run == nil {
		return RunProfile{}, campaign.Illegal("what %s ran has no profile; measure --profile makes one", id)
	}
	record, err := c.GetArchive().ReadRecord(run.ID, run.Result.Digest)
	if err != nil {
		return RunProfile{}, err
	}
	if record.Profile == nil {
		return RunProfile{}, fmt.Errorf("%s gave no trace: %s", run.ID, record.ExplainMissingProfile())
	}
	record.Profile.SetUtilisation(state.LaunchConfig.Sheet.PeakTFLOPS)
	profile := RunProfile{Digest: record.Profile, RunID: run.ID}
	if len(record.Scored) > 0 {
		profile.StepCount = cmp.Or(record.Scored[0].Steps, int(record.Scored[0].Request.Number("num_inference_steps")))
	}
	return profile, nil
}
