package main

import (
	"cmp"
	"errors"
	"slices"

	"github.com/urfave/cli/v3"

	"sgl-diffusion-engine/campaign"
)

var searchConfigFlags = []cli.Flag{
	newStringFlag("target", "the new target speed-up, such as `1.8x`"),
	newStringFlag("quality", "the lowest quality `CLASS` to accept: exact, lossless or high"),
	&cli.StringSliceFlag{Name: "limit", Usage: "a limit, as `NAME=VALUE`: mean_lpips, worst_prompt_lpips, mean_ssim, worst_frame_ssim, mean_psnr or peak_memory_bytes"},
	&cli.IntFlag{Name: "patience", Usage: "the `COUNT` of consecutive failed candidates that closes a technique", DefaultText: "unchanged"},
	&cli.FloatFlag{Name: "gpu-hours", Usage: "the device-time budget in `HOURS`, or 0 for unlimited", DefaultText: "unchanged"},
	newStringFlag("slurm-time", "the `TIME` limit of a Slurm job, such as 4:00:00"),
}

var amendSpec = commandSpec{
	name: "amend", usage: "change the target, budgets or limits, at the user's request", canWait: true,
	detail:  "Completed runs are re-evaluated without new runs. A candidate that now passes joins the stack when it is submitted again.",
	flags:   append(slices.Clone(searchConfigFlags), newStringFlag("reason", "who requested the change and why, as `TEXT`")),
	handler: newHandler(runAmend),
}

type amendResponse struct {
	jobResult
	SearchConfig    campaign.SearchConfig `json:"terms"`
	ChangedVerdicts []changedVerdict      `json:"rejudged"`
}

type changedVerdict struct {
	Technique       campaign.Technique `json:"technique"`
	PreviousOutcome campaign.Outcome   `json:"was"`
	Verdict         campaign.Verdict   `json:"verdict"`
}

func runAmend(inv *invocation) (*amendResponse, error) {
	if !slices.ContainsFunc(searchConfigFlags, func(flag cli.Flag) bool { return inv.IsSet(flag.Names()[0]) }) {
		return nil, campaign.BadInput("amend requires --target, --quality, --limit, --patience, --gpu-hours or --slurm-time")
	}
	before, err := inv.campaign.LoadState()
	if err != nil {
		return nil, err
	}
	after, err := inv.campaign.Amend(inv.applySearchConfigFlags, inv.getRedactedFlag("reason"))
	if err != nil {
		return nil, err
	}
	body := &amendResponse{SearchConfig: after.SearchConfig, ChangedVerdicts: []changedVerdict{}}
	for _, candidate := range before.Candidates {
		previous, current := before.GetVerdict(candidate.ID), after.GetVerdict(candidate.ID)
		if previous != nil && previous.Outcome != current.Outcome {
			body.ChangedVerdicts = append(body.ChangedVerdicts, changedVerdict{candidate.Technique, previous.Outcome, *current})
			inv.appendLine("%s %s changed from %s to %s", candidate.Technique, current.Run, previous.Outcome, current.Outcome)
		}
	}
	return body, inv.waitForAmendment(&body.jobResult, before.Hold)
}

// waitForAmendment waits for the work that follows an amendment. A hold that preceded the amendment is not an error.
func (inv *invocation) waitForAmendment(result *jobResult, previousHold *campaign.Hold) error {
	state, isIdle, err := inv.waitUntilIdle(&result.waitFields)
	if !isIdle {
		return err
	}
	if previousHold == nil || state.GetStatus() != previousHold.Status {
		return inv.addJobResult(result, state)
	}
	inv.addStack(result, state)
	inv.appendState(state)
	return nil
}

func (inv *invocation) applySearchConfigFlags(config *campaign.SearchConfig) (err error) {
	if inv.IsSet("target") {
		config.Target, err = campaign.ParseTarget(inv.String("target"))
	}
	config.Quality = cmp.Or(campaign.Class(inv.String("quality")), config.Quality)
	config.SlurmTime = cmp.Or(campaign.Scalar(inv.String("slurm-time")), config.SlurmTime)
	for _, assignment := range inv.StringSlice("limit") {
		err = errors.Join(err, config.Limits.Set(assignment))
	}
	if inv.IsSet("patience") {
		config.Budget.MaxConsecutiveFailures = inv.Int("patience")
	}
	if inv.IsSet("gpu-hours") {
		config.Budget.GPUHours = inv.Float64("gpu-hours")
	}
	return err
}
