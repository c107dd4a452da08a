package main

import "sgl-diffusion-engine/campaign"

var pauseSpec = commandSpec{
	name: "pause", usage: "pause the campaign and release its devices", canWait: true,
	detail:  "The active run is stopped, and resume repeats it. It counts toward neither rounds_used nor the consecutive-failure limit.",
	handler: newHandler(runPause),
}

type pauseResponse struct {
	campaignEnvelope
	waitFields
}

func runPause(inv *invocation) (*pauseResponse, error) {
	body := &pauseResponse{}
	return body, inv.interruptRun(&body.waitFields, campaign.PauseRequested{})
}
