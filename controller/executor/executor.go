// Package executor gives a block of runs its devices and starts its shim, on this machine or as a Slurm job.
package executor

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/process"
	"sgl-diffusion-engine/controller/shim"
	"sgl-diffusion-engine/controller/workspace"
)

// The hidden commands that call ServeShim and ServeJob.
const (
	ShimCommand = "shim"
	JobCommand  = "job"
)

// Executor runs the blocks of one campaign.
type Executor interface {
	// FindObstacle says what keeps a new block from the devices at this moment, or returns "".
	FindObstacle() (string, error)
	// StartBlock hands specs to a new detached shim.
	StartBlock(specs []shim.Spec) error
	// GetQueueStatus reports whether a started block still waits for its devices, and the scheduler's message if there is one.
	GetQueueStatus(block []campaign.Run) (isQueued bool, message string)
	// WaitForRun returns the result of the block's first active run, once no shim holds it.
	// A run that its shim did not seal is sealed as interrupted, with causeIfUnsealed.
	WaitForRun(ctx context.Context, block []campaign.Run, causeIfUnsealed string) (campaign.RunSealed, error)

	// executeBlock is the body of the detached shim. releaseRun frees the lock of the run at an index.
	executeBlock(ctx context.Context, block shim.Block, releaseRun func(index int)) error
}

// New returns the executor for the campaign in dir.
func New(dir string, runtime campaign.Runtime) Executor {
	if runtime.Slurm != nil {
		return slurmExecutor{shimStarter{dir}, *runtime.Slurm}
	}
	return localExecutor{shimStarter{dir}, runtime}
}

// ServeShim executes the block of the named runs, whose locks this process has inherited.
func ServeShim(ctx context.Context, dir string, runs []string) error {
	var locks []*os.File
	for index := range runs {
		lock := process.InheritLock(index)
		defer lock.Close()
		locks = append(locks, lock)
	}
	block, err := shim.ReadBlock(dir, runs)
	if err != nil {
		return err
	}
	return New(dir, block.Specs[0].Config.Runtime).executeBlock(ctx, block, func(index int) {
		// The last lock is held until the devices are free, so that the next block finds them so.
		if index < len(locks)-1 {
			_ = locks[index].Close() // nothing was written
		}
	})
}

// shimStarter is the part of an Executor that does not depend on where the devices are.
type shimStarter struct{ dir string }

func (s shimStarter) getHandle(run campaign.Run) shim.RunHandle {
	return shim.RunHandle{Dir: s.dir, Run: run.ID}
}

func (s shimStarter) StartBlock(specs []shim.Spec) error {
	var locks []*os.File
	for _, spec := range specs {
		lock, err := s.getHandle(spec.Run).Lock()
		if err != nil {
			return err
		}
		defer lock.Close()
		locks = append(locks, lock)
	}
	// The first run's spec marks the block as started, so it is written last.
	for _, spec := range slices.Backward(specs) {
		if err := s.getHandle(spec.Run).WriteSpec(spec); err != nil {
			return err
		}
	}
	process.CrashPoint("before-shim")
	return process.Detach(locks, filepath.Join(s.dir, workspace.LogFile), formatShimArgs(ShimCommand, s.dir, specs)...)
}

func formatShimArgs(command, dir string, specs []shim.Spec) []string {
	args := []string{command, "--campaign", dir}
	for _, spec := range specs {
		args = append(args, "--run", spec.Run.ID)
	}
	return args
}

// waitForRun implements Executor.WaitForRun. It calls beforeSealing if the shim has left the run unsealed.
func (s shimStarter) waitForRun(ctx context.Context, block []campaign.Run, causeIfUnsealed string, beforeSealing func()) (sealed campaign.RunSealed, err error) {
	index := slices.IndexFunc(block, campaign.Run.IsActive)
	handle := s.getHandle(block[index])
	lock, err := waitForLock(ctx, handle)
	if err != nil {
		return sealed, err
	}
	defer lock.Close()
	if !handle.IsSealed() {
		beforeSealing()
	}
	switch {
	case handle.IsSealed():
	case index > 0 && !block[index-1].Result.Outcome.HasValidTimes():
		err = handle.SealSkipped(block[index-1].ID)
	default:
		err = handle.SealUnfinished(campaign.RunInterrupted, causeIfUnsealed)
	}
	if err != nil {
		return sealed, err
	}
	record, digest, err := handle.ReadSealedRecord()
	if err != nil {
		return sealed, err
	}
	return campaign.RunSealed{Run: handle.Run, Result: record.GetResult(digest)}, nil
}

// waitForLock returns early if ctx ends. flock cannot be interrupted, so the caller must then exit.
func waitForLock(ctx context.Context, handle shim.RunHandle) (*os.File, error) {
	var lock *os.File
	done := make(chan error, 1)
	go func() {
		err := handle.WaitForFormatOneShim()
		if err == nil {
			lock, err = handle.Lock()
		}
		done <- err
	}()
	select {
	case err := <-done:
		return lock, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
