package main

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v3"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller"
	"sgl-diffusion-engine/controller/workspace"
)

var listSpec = commandSpec{
	name: "list", usage: "list the campaigns in a directory", isCampaignOptional: true,
	flags:   []cli.Flag{newStringFlag("run-root", "the `DIR` that contains the campaigns (default: $XDG_STATE_HOME/sgl-diffusion-engine)")},
	handler: newHandler(runList),
}

type listResponse struct {
	envelope
	Campaigns []campaignEntry `json:"campaigns"`
}

// campaignEntry has only Dir and Error if the campaign's state cannot be loaded.
type campaignEntry struct {
	Dir          string           `json:"campaign"`
	Error        string           `json:"error,omitzero"`
	Status       *campaign.Status `json:"status,omitzero"`
	Model        *string          `json:"model,omitzero"`
	Platform     *string          `json:"platform,omitzero"`
	StackSpeedup *float64         `json:"integrated_stack_speedup,omitzero"`
	Target       *campaign.Target `json:"target_speedup,omitzero"`
}

func runList(inv *invocation) (*listResponse, error) {
	body := &listResponse{Campaigns: []campaignEntry{}}
	root, err := filepath.Abs(cmp.Or(inv.String("run-root"), workspace.GetDefaultRoot()))
	if err != nil {
		return body, err
	}
	dirEntries, _ := os.ReadDir(root) // a missing root contains no campaigns
	var rows [][]string
	for _, dirEntry := range dirEntries {
		listed := controller.Campaign{Workspace: workspace.Workspace{Dir: filepath.Join(root, dirEntry.Name())}}
		if listed.Exists() {
			entry := loadCampaignEntry(listed)
			body.Campaigns = append(body.Campaigns, entry)
			rows = append(rows, entry.formatRow())
		}
	}
	inv.appendTable([]string{"CAMPAIGN", "STATUS", "SPEED-UP", "TARGET", "PLATFORM", "MODEL"}, 0, rows)
	if len(rows) == 0 {
		inv.appendLine("%s contains no campaign", root)
	}
	return body, nil
}

// loadCampaignEntry also restarts the campaign's daemon if work is pending.
func loadCampaignEntry(listed controller.Campaign) campaignEntry {
	state, err := listed.LoadState()
	if err != nil {
		return campaignEntry{Dir: listed.Dir, Error: err.Error()}
	}
	_, _ = listed.StartDaemonIfBusy(state) // wait reports a daemon that cannot start
	return campaignEntry{
		Dir: listed.Dir, Status: new(state.GetStatus()), Model: new(state.LaunchConfig.Workload.Model), Platform: new(state.LaunchConfig.Runtime.Platform),
		StackSpeedup: new(state.GetStackResult().Speedup), Target: new(state.SearchConfig.Target),
	}
}

func (e campaignEntry) formatRow() []string {
	if e.Error != "" {
		return []string{e.Dir, "unreadable", "-", "-", "-", "error: " + e.Error}
	}
	return []string{e.Dir, string(*e.Status), formatSpeedup(*e.StackSpeedup), formatSpeedup(float64(*e.Target)), *e.Platform, *e.Model}
}
