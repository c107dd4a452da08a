package main

import (
	"errors"

	"github.com/urfave/cli/v3"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller"
)

var measureSpec = commandSpec{
	name: "measure", usage: "snapshot the worktree, run it, and show its verdict without submitting it", canWait: true,
	detail: "A snapshot that was already measured is not run again.",
	flags: []cli.Flag{
		newDeliveryFlag(),
		newBoolFlag("profile", "also profile the candidate if its outputs pass; with no claim or no change, profile the stack"),
	},
	handler: newHandler(runMeasure),
}

type measureResponse struct{ jobResult }

func runMeasure(inv *invocation) (*measureResponse, error) {
	body := &measureResponse{}
	return body, inv.proposeCandidate(&body.jobResult, controller.Proposal{Delivery: inv.String("delivery"), Profile: inv.Bool("profile")})
}

// proposeCandidate waits for proposal's verdict. A refusal before any run is reported as a rejected verdict.
func (inv *invocation) proposeCandidate(result *jobResult, proposal controller.Proposal) error {
	state, err := inv.campaign.Propose(proposal)
	if refusal, ok := errors.AsType[*controller.Refusal](err); ok {
		inv.addVerdict(result, campaign.Verdict{Outcome: campaign.Rejected, Findings: refusal.Findings, RulesVersion: inv.campaign.GetVerifier(state).GetRulesVersion()})
		inv.appendState(state)
		return nil
	}
	if err != nil {
		return err
	}
	return inv.waitForJob(result)
}
