package evidence

import "slices"

// GPUReport is what a run's devices did while its requests were scored.
type GPUReport struct {
	Devices []GPUUsage `json:"devices,omitempty"`
	// OtherUser says who else used them.
	OtherUser string `json:"neighbour,omitempty"`
	// OtherDevices are further devices that the run computed on.
	OtherDevices []string `json:"others,omitempty"`
}

// GPUUsage is one device's part of a report.
type GPUUsage struct {
	UUID        string   `json:"uuid"`
	Name        string   `json:"name"`
	Capability  float64  `json:"capability"`
	Utilisation float64  `json:"mean_utilisation"`
	ClockMHz    float64  `json:"mean_clock_mhz"`
	PeakBytes   uint64   `json:"peak_bytes"`
	Joules      float64  `json:"joules"` // of the whole run
	Throttles   []string `json:"throttles"`
}

// PowerCap names the throttling that NVML reports at a GPU's power limit.
const PowerCap = "power cap"

// ListSlowdowns lists the throttling that is a fault. A busy GPU always sits at its power cap.
func (r GPUReport) ListSlowdowns() (names []string) {
	for _, usage := range r.Devices {
		for _, name := range usage.Throttles {
			if name != PowerCap && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// FindDisturbance returns why a run's times are invalid, or "". baseline is nil for the baseline run itself.
func (r GPUReport) FindDisturbance(baseline *GPUReport) string {
	for _, name := range r.ListSlowdowns() {
		if baseline != nil && !slices.Contains(baseline.ListSlowdowns(), name) {
			return "the GPU was throttled (" + name + ") during this run and not during the baseline run"
		}
	}
	return r.OtherUser
}
