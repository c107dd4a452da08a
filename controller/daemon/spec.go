package daemon

import (
	"fmt"
	"slices"
	"time"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/shim"
	"sgl-diffusion-engine/verifier"
)

// firstRequestTimeout bounds a request whose normal duration is not known.
const firstRequestTimeout = 6 * time.Hour

// prepareBlock gives each run of block a clean checkout, and returns their specs.
func (d daemon) prepareBlock(state campaign.State, block []campaign.Run) (specs []shim.Spec, err error) {
	for index, run := range block {
		spec := buildSpec(state, run)
		spec.Checkout, spec.Repository = d.GetCheckoutDir(run), d.GetRepository().Dir
		spec.PartnerRun = block[len(block)-1-index].ID
		spec.Criteria.EarlyStop = d.GetVerifier(state).ComputeEarlyStop(state, run)
		if spec.ChangedPaths, err = d.listChangedPaths(state, run.Candidate); err != nil {
			return nil, err
		}
		if err := d.checkOutBuild(state.GetCandidate(run.Candidate), run); err != nil {
			return nil, err
		}
		specs = append(specs, spec)
	}
	return specs, nil
}

// buildSpec returns the part of run's spec that follows from state alone.
func buildSpec(state campaign.State, run campaign.Run) shim.Spec {
	spec := shim.Spec{
		Run: run, Config: state.LaunchConfig, Criteria: verifier.NewRunCriteria(state, run.Candidate), Requests: state.ListRequests(run.PromptSet),
		Baseline:  state.FindFirstCompleteRun(campaign.RunPlan{Purpose: campaign.BaselineRun}),
		Control:   state.FindFirstCompleteRun(campaign.RunPlan{Purpose: campaign.ControlRun}),
		SettledAt: findSettledTime(state), RequestTimeout: firstRequestTimeout,
	}
	for _, layer := range state.ListLayers(run.Candidate) {
		spec.MinWarmupSteps = max(spec.MinWarmupSteps, layer.Delivery.WarmupSteps)
	}
	if run.Purpose == campaign.ProfileRun {
		return spec
	}
	// In a final verification the baseline's own run shows what is normal.
	if run.PromptSet == campaign.BenchmarkPrompts || run.Candidate != campaign.Base {
		spec.Reference = spec.Baseline
	}
	if spec.Baseline != nil {
		// A hung worker never replies.
		spec.RequestTimeout = time.Minute + time.Duration(10*slices.Max(spec.Baseline.Result.Seconds)*float64(time.Second))
	}
	return spec
}

// findSettledTime returns when the first complete run had downloaded and cached all that the workload needs.
func findSettledTime(state campaign.State) time.Time {
	for i, run := range state.Runs[:len(state.Runs)-1] {
		if run.HasOutcome(campaign.RunComplete) {
			return state.Runs[i+1].StartedAt
		}
	}
	return state.LaunchConfig.LaunchedAt
}

func (d daemon) listChangedPaths(state campaign.State, candidate campaign.CandidateID) (paths []string, err error) {
	for _, layer := range state.ListLayers(candidate) {
		change, err := d.GetArchive().ReadChange(layer)
		if err != nil {
			return nil, err
		}
		for _, edit := range change.Edits {
			paths = append(paths, edit.Path)
		}
	}
	return paths, nil
}

// checkOutBuild resets run's checkout to the candidate's tree. A final verification gets it by applying the patch to a new repository.
func (d daemon) checkOutBuild(candidate campaign.Candidate, run campaign.Run) error {
	if run.Purpose != campaign.FinalVerificationRun {
		return d.GetRepository().Checkout(d.GetCheckoutDir(run), candidate.Build.Commit)
	}
	patch, err := d.GetArchive().ReadPatch(candidate)
	if err != nil {
		return err
	}
	tree, err := d.GetRepository().CreatePatchedRepository(d.GetCheckoutDir(run), patch)
	if err == nil && candidate.ID != campaign.Base && tree != candidate.Build.Tree {
		err = fmt.Errorf("the patch gives the tree %s, and the stack that was measured is %s", tree, candidate.Build.Tree)
	}
	return err
}
