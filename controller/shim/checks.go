package shim

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"sgl-diffusion-engine/controller/engine"
	"sgl-diffusion-engine/evidence"
)

// checkTimeout allows a check to compile for its shape.
const checkTimeout = 30 * time.Minute

// runChecks sends the untimed requests of a final verification. The baseline sends its own once the patched tree has exited.
func (r *runner) runChecks() error {
	first := slices.IndexFunc(r.trials, func(trial engine.Trial) bool { return trial.Role == engine.Unscored })
	if first < 0 {
		return nil
	}
	if !r.isFirst {
		if err := r.partner.waitUntil(func(other runState) bool { return other.IsClosed }); err != nil {
			return err
		}
	}
	r.record.ChecksLogOffset = max(1, len(r.log.String()))
	r.monitor.FreezePeak()
	for i, trial := range r.trials[first:] {
		measurement, err := r.session.RunTrial(trial, r.RequestTimeout+checkTimeout)
		check := evidence.Check{Measurement: measurement, Kind: trial.Check}
		if _, isWorkloadError := errors.AsType[*engine.WorkloadError](err); isWorkloadError && r.ctx.Err() == nil {
			check.Request, check.Error = trial.Request, r.redactor.Redact(err.Error())
			if cause := r.findInfrastructureCause(check.Error, r.log.String()); cause != "" {
				return errors.New(cause)
			}
		} else if err = cmp.Or(context.Cause(r.ctx), err); err != nil {
			return err
		}
		if err := r.session.MeasureOutputs(&check.Measurement, nil, nil); err != nil {
			return err
		}
		if check.Kind.IsComparedWithPrevious() {
			check.PSNRToPrevious = r.session.ComputePSNR(r.record.Checks[i-1].Measurement, check.Measurement)
		}
		r.record.Checks = append(r.record.Checks, check)
	}
	return nil
}

// compareWithPartner measures the outputs of a final verification's first run, once the second has sealed its own.
func (r *runner) compareWithPartner() error {
	if err := r.partner.waitUntil(func(runState) bool { return false }); err != nil {
		return err
	}
	reference, _, err := RunHandle{r.handle.Dir, r.PartnerRun}.ReadSealedRecord()
	if err != nil {
		return err
	}
	r.Criteria.Reference = reference
	for i := range r.record.Scored {
		err = errors.Join(err, r.session.MeasureOutputs(&r.record.Scored[i], reference, &reference.Scored[i]))
	}
	for i := range r.record.Checks {
		if check, expected := &r.record.Checks[i], &reference.Checks[i]; expected.Clip != nil && check.Kind != evidence.RepeatedRequest {
			err = errors.Join(err, r.session.MeasureOutputs(&check.Measurement, reference, &expected.Measurement))
		}
	}
	return err
}
