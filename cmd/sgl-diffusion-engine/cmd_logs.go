package main

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v3"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/evidence/runlog"
)

var logsSpec = commandSpec{
	name: "logs", usage: "show the last lines of a run's log",
	flags: []cli.Flag{
		newStringFlag("run", "the run's `ID` (default: the latest run)"),
		&cli.UintFlag{Name: "tail", Value: 100, Usage: "the `COUNT` of lines"},
	},
	handler: newHandler(runLogs),
}

type logsResponse struct {
	campaignEnvelope
	RunID string `json:"run"`
	Path  string `json:"path"`
	Log   string `json:"log"`
}

func runLogs(inv *invocation) (*logsResponse, error) {
	state, err := inv.campaign.LoadState()
	if err != nil {
		return nil, err
	}
	if len(state.Runs) == 0 {
		return nil, campaign.Illegal("no run has started yet")
	}
	run := inv.campaign.FindNewestLoggedRun(state)
	if inv.IsSet("run") {
		run, err = state.FindRun(inv.String("run"))
		if err != nil {
			return nil, err
		}
	}
	path := filepath.Join(inv.campaign.Dir, evidence.GetRunDir(run.ID), evidence.LogFile)
	log, err := os.ReadFile(path)
	// An active run may not have created its log yet.
	if err != nil && (run.Result != nil || !errors.Is(err, os.ErrNotExist)) {
		return nil, err
	}
	lastLines := runlog.GetLastLines(string(log), int(min(inv.Uint("tail"), uint(len(log)))))
	inv.appendLine("%s\n%s", path, lastLines)
	inv.addState(state)
	return &logsResponse{RunID: run.ID, Path: path, Log: lastLines}, nil
}
