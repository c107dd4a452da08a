package shim

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os/signal"
	"syscall"
	"time"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/engine"
	"sgl-diffusion-engine/controller/process"
)

// assignment is the first message to a runner.
type assignment struct {
	Dir, Node  string
	Spec       Spec
	Index      int
	HasPartner bool
}

// runState is what a run tells the other run of its block when it yields. It travels only through pipes.
type runState struct {
	IsWarm bool
	// IsInterleaved is the first run's decision that both workloads stay loaded and take turns.
	IsInterleaved bool
	// Trials are the first run's requests, which the second also sends.
	Trials []engine.Trial
	// Seconds has the time of each timed request so far. With IsTimingDone no more will follow.
	Seconds      []float64
	IsTimingDone bool
	// IsClosed says that its workload has exited.
	IsClosed bool
	// Outcome is set once the run is sealed.
	Outcome campaign.RunOutcome
}

// errPartnerFailed ends a run whose times would have no counterpart.
var errPartnerFailed = errors.New("the other run of its block did not complete")

// partner is a runner's connection to the other run of its block.
type partner struct {
	// own is sent with each yield, and other is the answer.
	own, other runState
	input      *json.Decoder
	output     *json.Encoder
	// waited is the time that the other run has had.
	waited time.Duration
	// endJob is called if the shim has gone.
	endJob context.CancelFunc
}

// yield suspends the workload, and returns when it is this run's turn again.
func (p *partner) yield() error {
	start, suspension := time.Now(), process.SuspendDescendants()
	p.other = runState{}
	err := p.output.Encode(p.own)
	if err == nil {
		err = p.input.Decode(&p.other)
	}
	if err != nil {
		p.endJob()
	}
	p.waited += time.Since(start)
	return errors.Join(err, suspension.Resume())
}

// waitUntil yields until the other run meets condition or is sealed.
func (p *partner) waitUntil(condition func(other runState) bool) error {
	for p.other.Outcome == "" && !condition(p.other) {
		if err := p.yield(); err != nil {
			return err
		}
	}
	if p.other.Outcome != "" && !p.other.Outcome.HasValidTimes() {
		return errPartnerFailed
	}
	return nil
}

// ServeRun executes the run that the shim assigns on input, in the turns that it grants there.
func ServeRun(ctx context.Context, input io.Reader, output io.Writer) error {
	job, endJob := signal.NotifyContext(ctx, syscall.SIGTERM)
	defer endJob()
	link := &partner{input: json.NewDecoder(input), output: json.NewEncoder(output), endJob: endJob}
	var assigned assignment
	if err := errors.Join(link.input.Decode(&assigned), process.AdoptOrphans()); err != nil {
		return err
	}
	handle := RunHandle{assigned.Dir, assigned.Spec.Run.ID}
	err := link.yield()
	if err == nil && assigned.Index > 0 {
		err = link.waitUntil(func(runState) bool { return true })
	}
	switch {
	case job.Err() != nil:
		return err
	case errors.Is(err, errPartnerFailed):
		link.own.Outcome, err = campaign.RunSkipped, handle.SealUnfinished(campaign.RunSkipped, err.Error())
	case err != nil:
		link.own.Outcome, err = campaign.RunInterrupted, handle.SealUnfinished(campaign.RunInterrupted, err.Error())
	default:
		link.waited = 0
		link.own.Outcome, err = executeRun(job, handle, assigned, link)
	}
	if err != nil {
		return err
	}
	return link.output.Encode(link.own)
}
