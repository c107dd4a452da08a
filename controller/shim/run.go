package shim

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/device"
	"sgl-diffusion-engine/controller/engine"
	"sgl-diffusion-engine/controller/secret"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/verifier"
	"sgl-diffusion-engine/verifier/policies"
	"sgl-diffusion-engine/worktree"
)

// setupTimeout bounds each untimed step. Loading and warming up may compile.
const setupTimeout = 2 * time.Hour

// The reasons for which a run ends early, other than infrastructure errors.
var (
	errCancelled    = errors.New("the run was cancelled")
	errOutdated     = errors.New("the installed packages differ from the baseline's")
	errStopped      = errors.New("the run failed a gate")
	errStoppedEarly = errors.New("the run was too slow to pass")
)

// runner is the state of one run.
type runner struct {
	Spec
	handle RunHandle
	policy verifier.Policy
	// ctx ends when the run is cancelled or its job ends.
	ctx        context.Context
	startedAt  time.Time
	privateDir string
	redactor   *secret.Redactor

	session engine.Session
	// trials follow the warm-ups.
	trials []engine.Trial
	// partner is connected even in a block of one run, which never waits for it.
	partner             *partner
	isFirst, hasPartner bool

	baseline     *evidence.Record
	record       evidence.Record
	log          *workloadLog
	tracker      *accessTracker
	monitor      *device.RunMonitor
	oomKillCount string // when the run started
}

// executeRun executes one run and seals its evidence however it ends, unless job ends first.
func executeRun(job context.Context, handle RunHandle, assigned assignment, link *partner) (campaign.RunOutcome, error) {
	ctx, abort := context.WithCancelCause(job)
	defer abort(nil)
	spec := assigned.Spec
	build := spec.Criteria.Build
	r := &runner{
		partner: link, isFirst: assigned.Index == 0, hasPartner: assigned.HasPartner,
		Spec: spec, handle: handle, policy: policies.Get(spec.Config.Workload.Kind), ctx: ctx, startedAt: time.Now(), oomKillCount: readOOMKillCount(),
		redactor: secret.NewCampaignRedactor(worktree.Repository{Dir: spec.Repository}, spec.Config),
		record: evidence.Record{
			Run: handle.Run, Commit: build.Commit, Tree: build.Tree, Devices: spec.Config.Runtime.Devices, Node: assigned.Node,
			PlannedCount: cmp.Or(spec.Run.Sampling.RequestCount, len(spec.Requests)),
		},
	}
	go func() {
		for ctx.Err() == nil && !handle.IsCancelled() {
			time.Sleep(100 * time.Millisecond)
		}
		abort(errCancelled)
	}()
	if err := device.MarkProcesses(handle.Dir, handle.Run); err != nil {
		return "", err
	}
	logFile, err := handle.openLog()
	if err != nil {
		return "", err
	}
	if r.log, err = startLog(logFile, r.buildLogFilter(), abort); err != nil {
		return "", err
	}
	if r.monitor, err = device.StartMonitor(spec.Config.Runtime); err == nil {
		err = r.executeStages()
	}
	err = r.sealRun(job, err)
	return r.record.Outcome, err
}

func (r *runner) executeStages() error {
	for _, stage := range []struct {
		name    evidence.Stage
		execute func() error
	}{
		{evidence.Installing, r.startSession}, {evidence.Resolving, r.resolveSettings}, {evidence.Loading, r.loadModel},
		{evidence.WarmingUp, r.runWarmups}, {evidence.Scoring, r.runTimedTrials},
	} {
		r.record.Stage = stage.name
		for _, step := range []func() error{r.writeStatus, stage.execute, r.checkGates} {
			if err := step(); err != nil {
				return r.recordWorkloadError(err)
			}
		}
	}
	r.record.Stage = evidence.Finished
	return r.runChecks()
}

// recordWorkloadError turns a failure of the code under test into evidence. It returns any other error unchanged.
func (r *runner) recordWorkloadError(err error) error {
	if _, isWorkloadError := errors.AsType[*engine.WorkloadError](err); !isWorkloadError {
		return err
	}
	if r.ctx.Err() != nil {
		return context.Cause(r.ctx)
	}
	r.record.Failure = r.buildLogFilter()(err.Error())
	return errStopped
}

// checkGates runs between any two steps, and ends a run that has a finding.
func (r *runner) checkGates() error {
	if err := r.updateRecord(); err != nil {
		return err
	}
	if len(verifier.CheckRun(r.policy, r.Criteria, &r.record)) > 0 {
		return errStopped
	}
	return errors.Join(context.Cause(r.ctx), r.writeStatus())
}

func (r *runner) updateRecord() error {
	r.record.SetLog(r.log.String())
	if r.session == nil {
		return nil
	}
	r.session.Observe(&r.record)
	return r.tracker.update(&r.record.Access)
}

func (r *runner) setSettings(settings campaign.Params) {
	r.record.Settings = campaign.Params{}
	for name, value := range settings {
		if redacted := r.redactor.Redact(string(value)); redacted != string(value) {
			value = campaign.JSON(redacted)
		}
		r.record.Settings[name] = value
	}
}

func (r *runner) resolveSettings() error {
	environment, err := r.session.Resolve(setupTimeout)
	if err != nil {
		return err
	}
	r.setSettings(environment.Settings)
	r.record.Packages, r.record.Modules = environment.Packages, environment.Modules
	if r.baseline != nil && !slices.Equal(environment.Packages, r.baseline.Packages) {
		return errOutdated
	}
	return nil
}

func (r *runner) loadModel() error {
	start := time.Now()
	settings, err := r.session.Load(setupTimeout)
	r.record.LoadSeconds = time.Since(start).Seconds()
	if err == nil {
		r.setSettings(settings)
	}
	return err
}

// getElapsedSeconds leaves out the turns of the block's other run.
func (r *runner) getElapsedSeconds() float64 {
	return (time.Since(r.startedAt) - r.partner.waited).Seconds()
}
