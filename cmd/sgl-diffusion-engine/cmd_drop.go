package main

import (
	"github.com/urfave/cli/v3"

	"sgl-diffusion-engine/campaign"
)

var dropSpec = commandSpec{
	name: "drop", usage: "remove an accepted candidate from the stack; later ones are merged and measured again", requiredFlags: []string{"run"}, canWait: true,
	flags:   []cli.Flag{newStringFlag("run", "the `ID` of the accepted candidate's run")},
	handler: newHandler(runDrop),
}

type dropResponse struct{ jobResult }

func runDrop(inv *invocation) (*dropResponse, error) {
	body := &dropResponse{}
	return body, inv.recordAndWait(&body.jobResult, campaign.Dropped{Run: inv.String("run")})
}
