package main

import "sgl-diffusion-engine/campaign"

var cancelSpec = commandSpec{
	name: "cancel", usage: "stop the active run", canWait: true,
	detail:  "A cancelled measurement does not count toward the consecutive-failure limit. A required run, such as the baseline, is paused until resume.",
	handler: newHandler(runCancel),
}

type cancelResponse struct {
	campaignEnvelope
	waitFields
}

func runCancel(inv *invocation) (*cancelResponse, error) {
	body := &cancelResponse{}
	return body, inv.interruptRun(&body.waitFields, campaign.Cancelled{})
}

// interruptRun commits event, which stops the active run, and waits until that run has ended.
func (inv *invocation) interruptRun(fields *waitFields, event campaign.Event) error {
	if _, err := inv.campaign.Interrupt(event); err != nil {
		return err
	}
	state, isIdle, err := inv.waitUntilIdle(fields)
	if isIdle {
		inv.appendState(state)
	}
	return err
}
