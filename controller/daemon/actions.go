package daemon

import (
	"context"
	"fmt"
	"os"
	"time"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/engine/engines"
	"sgl-diffusion-engine/controller/engine/python"
	"sgl-diffusion-engine/controller/executor"
	"sgl-diffusion-engine/controller/process"
	"sgl-diffusion-engine/controller/shim"
	"sgl-diffusion-engine/controller/snapshot"
)

// executeAction performs one action, and returns the event that records it. The event is nil if it has to be tried again.
func (d daemon) executeAction(ctx context.Context, state campaign.State, action campaign.Action) (campaign.Event, error) {
	switch action := action.(type) {
	case campaign.SuperviseBlock:
		return d.superviseBlock(ctx, state, state.ListBlockRuns(action.Block))
	case campaign.StartRun:
		return d.admitBlock(ctx, state, campaign.BlockStarted{Plans: []campaign.RunPlan{action.Plan}})
	case campaign.SummarizeBaseline:
		return d.GetVerifier(state).SummarizeBaseline(state)
	case campaign.SummarizeProfile:
		return d.summarizeProfile(ctx, state, action.Candidate)
	case campaign.EvaluateCandidate:
		result, err := d.GetVerifier(state).EvaluateCandidate(state, action.Candidate)
		if err == nil && result.RequiredBlock != nil {
			return d.admitBlock(ctx, state, *result.RequiredBlock)
		}
		return campaign.Judged{Candidate: action.Candidate, Verdict: result.Verdict}, err
	case campaign.MergeCandidate:
		return snapshot.MergeOntoStack(d.Workspace, state, action.Candidate)
	case campaign.OpenFinalVerification:
		requests, err := engines.Get(state.LaunchConfig.Workload.Kind).DrawHoldoutTemplates(state, d.Dir)
		return campaign.FinalVerificationOpened{Requests: requests}, err
	case campaign.EvaluateFinalVerification:
		result, err := d.GetVerifier(state).EvaluateFinalVerification(state)
		if err == nil && result.RequiredBlock != nil {
			return d.admitBlock(ctx, state, *result.RequiredBlock)
		}
		return campaign.FinalVerificationJudged{Verdict: result.Verdict}, err
	}
	return nil, fmt.Errorf("the daemon cannot execute the action %T", action)
}

func (d daemon) summarizeProfile(ctx context.Context, state campaign.State, candidate campaign.CandidateID) (campaign.Event, error) {
	// The download waits until the baseline is measured, which it would slow.
	if candidate == campaign.Base {
		if err := d.StartFetching(); err != nil {
			return nil, err
		}
	}
	profile, requiredBlock, err := d.GetVerifier(state).SummarizeProfile(state, candidate)
	if err == nil && requiredBlock != nil {
		return d.admitBlock(ctx, state, campaign.BlockStarted{Plans: requiredBlock})
	}
	return campaign.Profiled{Profile: profile}, err
}

// admitBlock returns block, or the hold that keeps the block back.
func (d daemon) admitBlock(ctx context.Context, state campaign.State, block campaign.BlockStarted) (campaign.Event, error) {
	runtime := state.LaunchConfig.Runtime
	if state.IsOverBudget() {
		return newHold(campaign.Paused, "the budget of %g GPU hours is spent", state.SearchConfig.Budget.GPUHours), nil
	}
	if name := python.FindMissingSecret(runtime); name != "" {
		return newHold(campaign.InfraBlocked, "the launch had $%s, whose value is not stored because it is not known to be a setting. Export it, then resume.", name), nil
	}
	if err := process.CheckFreeSpace(d.Dir, os.TempDir()); err != nil {
		return nil, err
	}
	switch obstacle, err := executor.New(d.Dir, runtime).FindObstacle(); {
	case err != nil || obstacle == "":
		return block, err
	case state.Hold == nil:
		return newHold(campaign.WaitingResource, "%s", obstacle), nil
	}
	return nil, sleep(ctx, 500*time.Millisecond)
}

// superviseBlock starts the block's shim if needed, waits for it and returns RunSealed, or an event of the cluster's queue.
func (d daemon) superviseBlock(ctx context.Context, state campaign.State, block []campaign.Run) (campaign.Event, error) {
	blockExecutor, cause := executor.New(d.Dir, state.LaunchConfig.Runtime), "its shim exited without sealing it"
	if block[0].IsActive() && !(shim.RunHandle{Dir: d.Dir, Run: block[0].ID}).HasSpec() {
		specs, err := d.prepareBlock(state, block)
		if err == nil {
			err = blockExecutor.StartBlock(specs)
		}
		if err != nil {
			cause = "it could not be started: " + err.Error()
		}
	}
	for {
		switch isQueued, message := blockExecutor.GetQueueStatus(block); {
		case !isQueued && state.GetStatus() == campaign.WaitingResource:
			return campaign.Resumed{}, nil
		case !isQueued:
			return blockExecutor.WaitForRun(ctx, block, cause)
		case message != "" && state.Hold == nil:
			return newHold(campaign.WaitingResource, "Slurm says: %s", message), nil
		}
		if err := sleep(ctx, 200*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
