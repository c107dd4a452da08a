package verifier

import (
	"math"
	"slices"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/verifier/stats"
)

// getPeakBytes returns the peak of the fullest device or, where none is monitored, that of the host.
func getPeakBytes(run *evidence.Record) float64 {
	var peak uint64
	for _, device := range run.GPU.Devices {
		peak = max(peak, device.PeakBytes)
	}
	if peak == 0 {
		peak = run.PeakHostBytes
	}
	return float64(peak)
}

// computeLoadSeconds returns the time of the load, and the part of the warm-ups that their steps do not explain, which is compilation.
func computeLoadSeconds(run *evidence.Record) float64 {
	seconds, scored := run.LoadSeconds, run.Scored[0]
	for _, warmup := range run.Warmups {
		share := min(1, float64(max(1, warmup.Steps))/float64(max(1, scored.Steps)))
		seconds += max(0, warmup.Seconds-share*scored.Seconds)
	}
	return stats.Round(seconds)
}

// setCosts compares run with the baseline's newest full-length run. The first one may have downloaded the model.
func (e *evaluation) setCosts(run *evidence.Record) error {
	baseline, err := e.readRecord(*e.findEarlierRun(campaign.Base, math.MaxInt))
	if err == nil && len(run.Scored) > 0 {
		e.verdict.PeakMemoryBytes = campaign.CostPair{Baseline: getPeakBytes(baseline), Candidate: getPeakBytes(run)}
		e.verdict.LoadSeconds = campaign.CostPair{Baseline: computeLoadSeconds(baseline), Candidate: computeLoadSeconds(run)}
	}
	return err
}

const (
	// minLeakBytes is the growth per request, beyond the baseline's, that counts as a leak. An allocator's own growth is
	// irregular, so every request must show it.
	minLeakBytes        = 4 << 20
	minLeakRequestCount = 4
)

func listGrowths(run *evidence.Record, getBytes func(evidence.Measurement) uint64) (growths []float64) {
	for i := 1; i < len(run.Scored); i++ {
		growths = append(growths, float64(getBytes(run.Scored[i]))-float64(getBytes(run.Scored[i-1])))
	}
	return growths
}

func checkMemory(criteria RunCriteria, run *evidence.Record) (findings campaign.Findings) {
	if limit := criteria.SearchConfig.Limits.PeakMemoryBytes; limit > 0 && getPeakBytes(run) > limit {
		findings.Add(campaign.Memory, "its peak memory is %.0f bytes, over limits.peak_memory_bytes of %.0f. Keep less resident.", getPeakBytes(run), limit)
	}
	if min(len(run.Scored), len(criteria.Reference.Scored)) < minLeakRequestCount {
		return findings
	}
	for name, getBytes := range campaign.Sorted(map[string]func(evidence.Measurement) uint64{
		"host":   func(m evidence.Measurement) uint64 { return m.HostBytes },
		"device": func(m evidence.Measurement) uint64 { return m.DeviceBytes },
	}) {
		growth, expected := slices.Min(listGrowths(run, getBytes)), max(0, stats.Median(listGrowths(criteria.Reference, getBytes)))
		// A reference from an earlier release has no memory figures.
		if getBytes(criteria.Reference.Scored[0]) > 0 && growth > 2*expected+minLeakBytes {
			findings.Add(campaign.Memory, "its %s memory grew by %.0f MB or more with each of %d requests, and the baseline's by %.0f MB. Free what a request allocates.",
				name, growth/1e6, len(run.Scored)-1, expected/1e6)
		}
	}
	return findings
}
