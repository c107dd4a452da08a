package main

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/cmd/sgl-diffusion-engine/remote"
	"sgl-diffusion-engine/controller"
	"sgl-diffusion-engine/controller/secret"
	"sgl-diffusion-engine/controller/shell"
	"sgl-diffusion-engine/controller/workspace"
	"sgl-diffusion-engine/progress"
)

// invocation is one execution of a command: its parsed flags, its campaign and its response.
type invocation struct {
	*cli.Command
	*response
	ctx      context.Context
	campaign controller.Campaign
	// caller is nil unless a remote client sent the command.
	caller *remote.Caller
	// allSpecs is commandSpecs, which a handler cannot reference without an initialization cycle.
	allSpecs  []commandSpec
	startedAt time.Time
	// isDaemonChecked is set once loadSummary has restarted a dead daemon or found no need to.
	isDaemonChecked bool
}

// loadSummary returns the campaign's summary, and starts the daemon if work is due and none is running.
func (inv *invocation) loadSummary() (progress.CachedSummary, error) {
	summary, err := inv.campaign.LoadSummary()
	inv.isDaemonChecked = true
	if err == nil && summary.IsBusy {
		_, _ = inv.campaign.StartDaemon() // wait reports a daemon that cannot start
	}
	return summary, err
}

// getCampaignPath returns --campaign, else $SGL_DIFFUSION_CAMPAIGN, else "".
func (inv *invocation) getCampaignPath() string {
	return cmp.Or(inv.String("campaign"), os.Getenv(campaignVariable))
}

func (inv *invocation) openCampaign() (err error) {
	inv.campaign.Workspace, err = workspace.Find(cmp.Or(inv.getCampaignPath(), "."))
	return err
}

// loadOptionalState returns the campaign's state. A missing campaign is an error only if --campaign names it.
func (inv *invocation) loadOptionalState() (state campaign.State, hasCampaign bool, err error) {
	err = inv.openCampaign()
	if err != nil && inv.String("campaign") == "" {
		return state, false, nil
	}
	if err != nil {
		return state, false, err
	}
	state, err = inv.campaign.LoadState()
	if err != nil {
		return state, false, err
	}
	inv.addState(state)
	return state, true, nil
}

// getRedactedFlag returns the value of a free-text flag with secrets removed, so that it can be stored.
func (inv *invocation) getRedactedFlag(name string) string {
	state, err := inv.campaign.LoadState()
	if err != nil {
		return secret.RedactMessage(inv.String(name)) // the command itself reports err
	}
	return inv.campaign.NewRedactor(state).Redact(inv.String(name))
}

// addState sets the JSON response's status fields and next commands from state.
func (inv *invocation) addState(state campaign.State) {
	inv.addStatusFields(progress.BuildPosition(state))
}

func (inv *invocation) addStatusFields(position progress.Position) {
	inv.status = statusFields{Campaign: inv.campaign.Dir, Status: position.Status, Epoch: &position.Epoch, Current: &position.Current}
	program := inv.getProgramPath()
	inv.next = [][]string{}
	for _, args := range position.Next {
		if index := slices.Index(args, campaign.DeliveryFile); index >= 0 {
			args[index] = inv.campaign.LocateWorkOrder(position.WorkOrder).DeliveryPath
		}
		inv.next = append(inv.next, slices.Concat([]string{program}, args, []string{"--campaign", inv.campaign.Dir}, inv.listTransportArgs()))
	}
}

// appendState is addState that also ends the text output with the status and the next commands.
func (inv *invocation) appendState(state campaign.State) {
	inv.appendStatus(progress.BuildPosition(state))
}

func (inv *invocation) appendStatus(position progress.Position) {
	inv.addStatusFields(position)
	inv.status.NeverTried = position.NeverTried
	if position.NeverTried != nil {
		inv.appendLine("applicable methods that were never tried: %s", cmp.Or(strings.Join(position.NeverTried, ", "), "none"))
	}
	inv.appendLine("%s: %s", position.Status, position.Current)
	for _, argv := range inv.next {
		inv.appendLine("  next: %s", shell.QuoteAll(argv))
	}
}
