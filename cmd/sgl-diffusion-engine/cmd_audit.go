package main

import (
	"github.com/urfave/cli/v3"

	"sgl-diffusion-engine/controller/audit"
)

var auditSpec = commandSpec{
	name: "audit", usage: "check every hash and recompute every verdict, on any copy of the campaign directory", isReadOnly: true,
	flags:   []cli.Flag{newStringFlag("bundle", "also check the exported bundle in this `DIR`")},
	handler: newHandler(runAudit),
}

type auditResponse struct {
	campaignEnvelope
	audit.Report
}

func runAudit(inv *invocation) (*auditResponse, error) {
	result := audit.Run(inv.campaign.Dir, inv.String("bundle"))
	inv.status.Campaign = inv.campaign.Dir
	if result.State.Seq > 0 {
		inv.addState(result.State)
	}
	inv.appendLine("checked %d ledger entries and %d files, and recomputed %d verdicts: %d mismatches", result.Entries, result.Files, result.Verdicts, len(result.Mismatches))
	if result.OtherRules > 0 {
		inv.appendLine("%d verdicts have a different rules_version, so only their hashes were checked", result.OtherRules)
	}
	for _, mismatch := range result.Mismatches {
		inv.appendLine("  %s", mismatch)
		inv.exitCode = exitRefused
	}
	return &auditResponse{Report: result}, nil
}
