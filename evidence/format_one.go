package evidence

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"sgl-diffusion-engine/campaign"
)

// ColocatedBaseline is the run of the locked commit that format 1 added to a job on other devices than the baseline's.
type ColocatedBaseline struct {
	Result          campaign.RunResult `json:"here"`
	BaselineSeconds []float64          `json:"baseline_seconds"`
}

// GetFormatOneResult is GetResult as format 1 stored it: without an allocation, and scaled to the baseline's devices.
func (r *Record) GetFormatOneResult(digest string) campaign.RunResult {
	result := r.GetResult(digest)
	result.Allocation = ""
	if colocated := r.ColocatedBaseline; colocated != nil {
		ratios := floats.DivTo(make([]float64, len(colocated.BaselineSeconds)), colocated.Result.Seconds, colocated.BaselineSeconds)
		slices.Sort(ratios)
		result.DeviceSlowdownRatio, result.Steps = ratios[len(ratios)/2], result.Steps+colocated.Result.Steps
		floats.Scale(1/result.DeviceSlowdownRatio, result.Seconds)
	}
	return result
}
