package main

import (
	"github.com/urfave/cli/v3"

	"sgl-diffusion-engine/controller"
)

var submitSpec = commandSpec{
	name: "submit", usage: "verify the worktree, add it to the stack if it passes, and finish if the target is reached", canWait: true,
	detail:  "After needs_review, record the review and submit again; the measurement is reused.",
	flags:   []cli.Flag{newDeliveryFlag()},
	handler: newHandler(runSubmit),
}

type submitResponse struct{ jobResult }

func runSubmit(inv *invocation) (*submitResponse, error) {
	body := &submitResponse{}
	return body, inv.proposeCandidate(&body.jobResult, controller.Proposal{Delivery: inv.String("delivery"), Submit: true})
}
