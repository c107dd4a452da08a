package shim

import (
	"cmp"
	"context"
	"errors"
	"os"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/process"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/evidence/archive"
	"sgl-diffusion-engine/verifier"
)

// sealRun ends the workload, classifies the run by runErr and its evidence, and makes the evidence durable.
func (r *runner) sealRun(job context.Context, runErr error) error {
	record := &r.record
	samplingErr := r.monitor.Stop()
	if r.session != nil {
		record.Access.LeftoverProcesses = r.session.Close()
	}
	process.KillDescendants(0)
	record.WallSeconds, r.partner.own.IsClosed = r.getElapsedSeconds(), true
	runErr = errors.Join(runErr, r.log.finish(), r.updateRecord())
	var files []string
	var readingErr error
	record.GPU, readingErr = r.monitor.Conclude()
	if r.session != nil {
		r.tracker.conclude(&record.Access)
	}
	if runErr == nil && r.isFirst && r.hasPartner && r.isHoldout() {
		runErr = r.compareWithPartner()
	}
	if r.session != nil {
		var collectErr error
		files, collectErr = r.session.CollectFiles(record)
		runErr = errors.Join(runErr, collectErr)
	}
	r.classifyOutcome(runErr, cmp.Or(samplingErr, readingErr))

	if r.Config.Runtime.Slurm != nil {
		_ = os.RemoveAll(r.privateDir) // no later command comes to this node
	}
	if job.Err() != nil || r.handle.IsSealed() {
		return errors.New("its job was ended") // the login node knows why, and seals it
	}
	process.CrashPoint("before-seal")
	_, err := archive.WriteManifest(r.handle.getEvidenceDir(), record, append(files, evidence.LogFile)...)
	process.CrashPoint("after-seal")
	return err
}

// classifyOutcome sets the record's Outcome and Cause.
func (r *runner) classifyOutcome(runErr, monitorErr error) {
	record := &r.record
	if errors.Is(runErr, errLogTooLong) {
		record.Failure, runErr = errLogTooLong.Error(), errStopped
	}
	record.Outcome = campaign.RunStopped
	if runErr == nil {
		record.Outcome = campaign.RunComplete
	}
	infrastructureError := r.findInfrastructureError()
	if monitorErr != nil {
		infrastructureError = monitorErr.Error()
	}
	switch findings := verifier.CheckRun(r.policy, r.Criteria, record); {
	case runErr != nil && errors.Is(context.Cause(r.ctx), errCancelled):
		record.Outcome, record.Cause = campaign.RunCancelled, errCancelled.Error()
	case errors.Is(runErr, errPartnerFailed):
		record.Outcome, record.Cause = campaign.RunSkipped, errPartnerFailed.Error()
	case errors.Is(runErr, errOutdated):
		record.Outcome, record.Cause = campaign.RunOutdated, errOutdated.Error()
	case infrastructureError != "":
		record.Outcome, record.Cause = campaign.RunInterrupted, infrastructureError
	case len(findings) > 0 && (runErr == nil || errors.Is(runErr, errStopped) || errors.Is(runErr, errStoppedEarly)):
		record.Outcome, record.Cause = campaign.RunStopped, findings.String()
	case errors.Is(runErr, errStoppedEarly):
		record.Outcome, record.Cause = campaign.RunStoppedEarly, errStoppedEarly.Error()
	case runErr != nil:
		record.Outcome, record.Cause = campaign.RunInterrupted, r.redactor.Redact(runErr.Error())
	}
}
