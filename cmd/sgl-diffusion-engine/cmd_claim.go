package main

import (
	"github.com/urfave/cli/v3"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/progress"
)

var claimSpec = commandSpec{
	name: "claim", usage: "open the work order for a technique: a git worktree, and a DELIVERY.json to fill in", requiredFlags: []string{"technique"},
	detail: "One work order is open at a time. A technique keeps its worktree, so rejected or unsubmitted edits are restored.\n" +
		"A file that cannot be merged with the stack is saved under scratch/conflicts/.",
	flags: []cli.Flag{
		newTechniqueFlag(),
		&cli.StringFlag{Name: "on", Value: "stack", Usage: "the `PARENT` to start from: stack (all accepted candidates) or base (the locked commit)"},
	},
	handler: newHandler(runClaim),
}

type claimResponse struct {
	campaignEnvelope
	WorkOrder progress.WorkOrder `json:"work_order"`
}

func runClaim(inv *invocation) (*claimResponse, error) {
	technique, err := campaign.ParseTechnique(inv.String("technique"))
	if err != nil {
		return nil, err
	}
	parent := inv.String("on")
	if parent != "stack" && parent != "base" {
		return nil, campaign.BadInput("--on must be stack or base, got %q", parent)
	}
	state, order, err := inv.campaign.Claim(technique, parent == "base")
	if err != nil {
		return nil, err
	}
	inv.appendWorkOrder(order)
	for _, rule := range order.Rules {
		inv.appendLine("  - %s", rule)
	}
	inv.appendState(state)
	return &claimResponse{WorkOrder: *order}, nil
}
