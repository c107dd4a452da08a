package main

import (
	"github.com/urfave/cli/v3"

	"sgl-diffusion-engine/campaign"
)

var skipSpec = commandSpec{
	name: "skip", usage: "close a technique; its accepted candidates stay in the stack, and claim reopens it",
	requiredFlags: []string{"technique", "classification", "reason"}, canWait: true,
	detail: "no_gain requires evidence: a measured candidate of the technique, or a profile that bounds its gain below the timing noise.",
	flags: []cli.Flag{
		newTechniqueFlag(),
		newStringFlag("classification", "the `KIND` of reason: unsupported, no_gain or blocked"),
		newStringFlag("reason", "why the technique is closed, as `TEXT`"),
	},
	handler: newHandler(runSkip),
}

type skipResponse struct{ jobResult }

func runSkip(inv *invocation) (*skipResponse, error) {
	technique, err := campaign.ParseTechnique(inv.String("technique"))
	if err != nil {
		return nil, err
	}
	skip := campaign.Skip{Classification: inv.String("classification"), Reason: inv.getRedactedFlag("reason")}
	if _, err := inv.campaign.Skip(campaign.Skipped{Technique: technique, Skip: skip}); err != nil {
		return nil, err
	}
	body := &skipResponse{}
	return body, inv.waitForJob(&body.jobResult)
}
