package main

import (
	"os"

	"github.com/urfave/cli/v3"

	"sgl-diffusion-engine/cmd/sgl-diffusion-engine/demo"
	"sgl-diffusion-engine/controller"
	"sgl-diffusion-engine/controller/workspace"
	"sgl-diffusion-engine/progress"
)

var demoSpec = commandSpec{
	name: "demo", usage: "run a complete campaign on the bundled miniature engine, on the CPU", isCampaignOptional: true,
	flags:   []cli.Flag{newStringFlag("dir", "a new or empty working `DIR` (default: a new temporary directory)")},
	handler: newHandler(runDemo),
}

type demoResponse struct {
	campaignEnvelope
	PatchPath string         `json:"patch"`
	Stack     progress.Stack `json:"stack"`
}

func runDemo(inv *invocation) (*demoResponse, error) {
	output := os.Stdout
	if inv.isJSON {
		output = os.Stderr
	}
	result, err := demo.RunCampaign(inv.String("dir"), output)
	if err != nil {
		return nil, err
	}
	inv.campaign = controller.Campaign{Workspace: workspace.Workspace{Dir: result.Campaign}}
	state, err := inv.campaign.LoadState()
	if err != nil {
		return nil, err
	}
	inv.addState(state)
	return &demoResponse{PatchPath: result.Patch, Stack: progress.BuildStack(state)}, nil
}
