package main

import (
	"github.com/urfave/cli/v3"

	"sgl-diffusion-engine/progress/report"
)

var reportSpec = commandSpec{
	name: "report", usage: "write the campaign's results as one self-contained HTML file",
	flags:   []cli.Flag{&cli.StringFlag{Name: "out", Value: "report.html", Usage: "the output `FILE`"}},
	handler: newHandler(runReport),
}

type reportResponse struct {
	campaignEnvelope
	Path string `json:"report"`
}

func runReport(inv *invocation) (*reportResponse, error) {
	path, err := inv.getOutputPath()
	if err != nil {
		return nil, err
	}
	state, err := inv.campaign.LoadState()
	if err != nil {
		return nil, err
	}
	page, err := report.RenderHTML(state, inv.campaign.GetArchive())
	if err != nil {
		return nil, err
	}
	if err := inv.writeClientFiles(path, map[string][]byte{"": page}); err != nil {
		return nil, err
	}
	inv.appendLine("report: %s", path)
	inv.addState(state)
	return &reportResponse{Path: path}, nil
}
