package shim

import (
	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/engine"
	"sgl-diffusion-engine/controller/process"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/verifier"
	"sgl-diffusion-engine/verifier/stats"
)

func (r *runner) isHoldout() bool { return r.Run.PromptSet != campaign.BenchmarkPrompts }

func (r *runner) runWarmups() error {
	var expected []evidence.Measurement
	if r.Run.Purpose == campaign.ControlRun {
		expected = r.Criteria.Reference.Warmups // they show whether outputs are deterministic
	}
	for _, trial := range r.session.ListWarmups() {
		measurement, err := r.session.RunTrial(trial, setupTimeout)
		if err == nil {
			err = r.addMeasurement(measurement, expected, &r.record.Warmups)
		}
		if err != nil {
			return err
		}
	}
	return r.joinPartner()
}

// addMeasurement measures a request's outputs against their counterparts in expected, and applies the gates.
func (r *runner) addMeasurement(measurement evidence.Measurement, expected []evidence.Measurement, results *[]evidence.Measurement) error {
	var counterpart *evidence.Measurement
	if index := len(*results); index < len(expected) {
		counterpart = &expected[index]
	}
	if err := r.session.MeasureOutputs(&measurement, r.Criteria.Reference, counterpart); err != nil {
		return err
	}
	*results = append(*results, measurement)
	return r.checkGates()
}

// joinPartner waits for the other workload if the two take turns, and then settles the requests of both.
func (r *runner) joinPartner() (err error) {
	own := &r.partner.own
	own.IsWarm, own.IsInterleaved = true, r.partner.other.IsInterleaved
	if r.isFirst {
		own.IsInterleaved = r.hasPartner && r.canInterleave()
	}
	r.record.IsInterleaved = own.IsInterleaved
	if !r.isFirst {
		if err := r.partner.waitUntil(func(other runState) bool { return other.Trials != nil }); err != nil {
			return err
		}
		r.trials = r.partner.other.Trials
		return nil
	}
	if own.IsInterleaved {
		if err := r.partner.waitUntil(func(other runState) bool { return other.IsWarm }); err != nil {
			return err
		}
	}
	r.trials, err = r.session.PlanTrials()
	own.Trials, r.record.PlannedCount = r.trials, 0
	for _, trial := range r.trials {
		if trial.Role == engine.Scored && !trial.IsOptional {
			r.record.PlannedCount++
		}
	}
	return err
}

// canInterleave reports whether a second workload fits beside this one. It never does on an accelerator, since SGLang
// chooses what to offload by the free device memory, and would run in another way.
func (r *runner) canInterleave() bool {
	const headroomFactor = 2
	_, peakBytes := process.ReadTreeMemory(r.session.GetProcessID())
	return r.Config.Runtime.Platform == campaign.CPU && process.GetAvailableBytes(peakBytes) > headroomFactor*max(peakBytes, r.baseline.PeakHostBytes)
}

// waitForPairs returns once the other run of an interleaved block has timed count requests, or all that it will.
func (r *runner) waitForPairs(count int) error {
	if !r.record.IsInterleaved {
		return nil
	}
	return r.partner.waitUntil(func(other runState) bool { return len(other.Seconds) >= count || other.IsTimingDone })
}

// waitForTurn reports whether the trial at position is to be sent. The two runs lead a pair in turn, A-B, B-A, except
// that the patched tree always answers a holdout request first.
func (r *runner) waitForTurn(position int, trial engine.Trial) (isDue bool, err error) {
	leads := r.isFirst == (position%2 == 0 || r.isHoldout())
	count := position + 1
	if leads {
		count = position
	}
	if err := r.waitForPairs(count); err != nil {
		return false, err
	}
	if other := r.partner.other; other.IsTimingDone {
		return position < len(other.Seconds), nil
	}
	return !trial.IsOptional || !leads || !r.record.IsInterleaved || !verifier.HasEnoughPairs(stats.NewPairs(r.partner.own.Seconds, r.partner.other.Seconds)), nil
}

// runTimedTrials sends one request at a time, and applies the gates to its outputs before the next one is timed.
func (r *runner) runTimedTrials() error {
	r.tracker.isScoring = true
	own := &r.partner.own
	defer func() { own.IsTimingDone = true }()
	for position, trial := range r.trials {
		if trial.Role == engine.Unscored {
			break
		}
		isDue, err := r.waitForTurn(position, trial)
		if err != nil {
			return err
		}
		if !isDue {
			break
		}
		if err := r.runTimedTrial(trial); err != nil {
			return err
		}
		if r.Criteria.ShouldStopEarly(&r.record, r.partner.other.Seconds) {
			return errStoppedEarly
		}
	}
	// The other run may have ended early, or asked for optional requests.
	own.IsTimingDone, r.record.PlannedCount = true, len(r.record.Scored)
	return r.waitForPairs(len(own.Seconds))
}

func (r *runner) runTimedTrial(trial engine.Trial) error {
	process.CrashPoint("scoring")
	if err := r.writeStatus(); err != nil {
		return err
	}
	r.monitor.BeginRequest()
	measurement, err := r.session.RunTrial(trial, r.RequestTimeout)
	measurement.GPUIdle = r.monitor.EndRequest()
	if err != nil {
		return err
	}
	measurement.DeviceBytes = r.monitor.GetUsedBytes()
	measurement.HostBytes, r.record.PeakHostBytes = process.ReadTreeMemory(r.session.GetProcessID())
	r.partner.own.Seconds = append(r.partner.own.Seconds, measurement.Seconds)
	if trial.Role == engine.Extra {
		r.record.Extras = append(r.record.Extras, measurement)
		return r.checkGates()
	}
	return r.addMeasurement(measurement, r.Criteria.GetReference().Scored, &r.record.Scored)
}
