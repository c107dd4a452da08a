package main

import "sgl-diffusion-engine/campaign"

var resumeSpec = commandSpec{
	name: "resume", usage: "continue a paused or blocked campaign after the cause is fixed", canWait: true,
	handler: newHandler(runResume),
}

type resumeResponse struct{ jobResult }

func runResume(inv *invocation) (*resumeResponse, error) {
	body := &resumeResponse{}
	return body, inv.recordAndWait(&body.jobResult, campaign.Resumed{})
}
