package campaign

// CountDevices returns the factor from wall time to device time. A CPU counts as one device.
func (s State) CountDevices() float64 { return float64(max(1, len(s.LaunchConfig.Runtime.Devices))) }

// EstimateNextRunSeconds returns the device-seconds of one more run of the stack, or 0 before the first run.
func (s State) EstimateNextRunSeconds() (seconds float64) {
	for _, run := range s.Runs {
		if run.IsFullLength() && (seconds == 0 || run.Key == s.GetCandidate(s.Top).Build.Key) {
			seconds = run.Result.WallSeconds * s.CountDevices()
		}
	}
	return seconds
}

// GetDeviceUsage returns the device-seconds of all runs and of exec, and the full-length generations of all runs.
func (s State) GetDeviceUsage() (seconds, generationCount float64) {
	seconds, stepCount := s.ExecSeconds, 0
	for _, run := range s.Runs {
		if run.Result != nil {
			seconds += run.Result.WallSeconds
			stepCount += run.Result.Steps
		}
	}
	return seconds * s.CountDevices(), float64(stepCount) / max(1, s.LaunchConfig.Workload.Requests[0].Number("num_inference_steps"))
}

// CheckBudget returns an error if the GPU hours are spent.
func (s State) CheckBudget() error {
	if !s.IsOverBudget() {
		return nil
	}
	seconds, _ := s.GetDeviceUsage()
	return Illegal("%.3g GPU hours are spent, and gpu_hours is %g; use exec --no-devices, or amend --gpu-hours if the user agrees",
		seconds/3600, s.SearchConfig.Budget.GPUHours)
}

// IsOverBudget reports whether the GPU hours are spent.
func (s State) IsOverBudget() bool {
	seconds, _ := s.GetDeviceUsage()
	return s.SearchConfig.Budget.GPUHours > 0 && seconds >= s.SearchConfig.Budget.GPUHours*3600
}
