package main

import (
	"cmp"

	"github.com/urfave/cli/v3"

	"sgl-diffusion-engine/controller"
	"sgl-diffusion-engine/controller/doctor"
)

var doctorSpec = commandSpec{
	name: "doctor", usage: "check a campaign's prerequisites, and print a fix for each failed check", isCampaignOptional: true,
	detail: "In a campaign it checks that campaign's interpreter, commit and database.",
	flags: []cli.Flag{
		newStringFlag("sglang", "without a campaign, the checkout's `DIR` (default: the installed package)"),
		newStringFlag("python", "without a campaign, the interpreter's `PATH` (default: python3)"),
		newBoolFlag("repair", "rebuild a corrupt database from the ledger's mirror file"),
	},
	handler: newHandler(runDoctor),
}

type doctorResponse struct {
	envelope
	Checks []doctor.Check `json:"checks"`
}

func runDoctor(inv *invocation) (*doctorResponse, error) {
	checks, err := inv.runChecks()
	if err != nil {
		return nil, err
	}
	var rows [][]string
	for _, check := range checks {
		rows = append(rows, []string{check.Result, check.Name, check.Detail})
		if check.Fix != "" {
			rows = append(rows, []string{"", "", "fix: " + check.Fix})
		}
		if check.Result == doctor.Failed {
			inv.exitCode = exitRefused
		}
	}
	inv.appendTable(nil, 0, rows)
	return &doctorResponse{Checks: checks}, nil
}

// runChecks checks the machine if --sglang or --python is set or no campaign applies, and otherwise the campaign.
func (inv *invocation) runChecks() ([]doctor.Check, error) {
	err := inv.openCampaign()
	requiresCampaign := inv.getCampaignPath() != "" || inv.Bool("repair")
	if inv.IsSet("sglang") || inv.IsSet("python") || err != nil && !requiresCampaign {
		return controller.CheckMachine(cmp.Or(inv.String("python"), "python3"), inv.String("sglang"))
	}
	if err != nil {
		return nil, err
	}
	if !inv.Bool("repair") {
		return inv.campaign.CheckCampaign()
	}
	backupPath, err := inv.campaign.Repair()
	detail := "intact; no repair was needed"
	if backupPath != "" {
		detail = "rebuilt; the corrupt file is saved as " + backupPath
	}
	return []doctor.Check{doctor.NewCheck("database", detail, nil, "", "")}, err
}
