package main

import (
	"path/filepath"

	"github.com/urfave/cli/v3"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/export"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/progress"
)

var exportSpec = commandSpec{
	name: "export", usage: "write sglang.patch, a script that applies it, and a pull request description", requiredFlags: []string{"out"}, canWait: true,
	flags: []cli.Flag{
		newStringFlag("out", "the output `DIR`"),
		newBoolFlag("verify", "first run the final verification: the patch on a fresh repository, with holdout prompts"),
	},
	handler: newHandler(runExport),
}

type exportResponse struct{ jobResult }

// exportFields describes a bundle that was written.
type exportFields struct {
	OutputDir                  string            `json:"out"`
	PatchPath                  string            `json:"patch"`
	HasPassedFinalVerification bool              `json:"passed_clean_room"`
	Summary                    string            `json:"summary"`
	ExcludedMembers            []progress.Member `json:"left_out"`
}

func runExport(inv *invocation) (*exportResponse, error) {
	outputDir, err := inv.getOutputPath()
	if err != nil {
		return nil, err
	}
	state, err := inv.campaign.LoadState()
	if err != nil {
		return nil, err
	}
	body := &exportResponse{}
	switch {
	case state.Top == campaign.Base && len(state.MergeQueue) > 0:
		member := progress.BuildStack(state).ListPendingMerges()[0]
		return nil, campaign.Illegal("the stack is empty, so there is nothing to export yet. %s %s is excluded: %s", member.Run, member.Technique, member.Reason)
	case state.Top == campaign.Base:
		return nil, campaign.Illegal("the stack is empty, so there is nothing to export")
	case !inv.Bool("verify") || !state.NeedsFinalVerification():
		defer inv.appendState(state)
		return body, inv.writeBundle(&body.jobResult, state, outputDir)
	case inv.caller != nil:
		// The ledger must not record a directory of another machine.
		outputDir = filepath.Join(inv.campaign.Dir, "bundle")
	default:
		if err := export.CheckOutputDir(outputDir); err != nil {
			return nil, err
		}
	}
	return body, inv.recordAndWait(&body.jobResult, campaign.VerificationRequested{Out: outputDir})
}

// exportVerifiedStack writes the stack that passed the final verification, or sets exit code 4 if none did.
func (inv *invocation) exportVerifiedStack(result *jobResult, state campaign.State) error {
	switch {
	case !state.HasPassedFinalVerification():
		inv.exitCode = exitRefused
		inv.appendLine("Nothing was exported: no stack passed the final verification.")
		return nil
	case inv.caller == nil:
		return inv.writeBundle(result, state, state.Job.Out)
	case inv.caller.OutputPath == "":
		return inv.writeBundle(result, state, inv.getDownloadPath(state, "bundle"))
	}
	return inv.writeBundle(result, state, inv.caller.OutputPath)
}

func (inv *invocation) writeBundle(result *jobResult, state campaign.State, outputDir string) error {
	files, manifest, err := export.BuildBundle(inv.campaign.GetArchive(), state)
	if err != nil {
		return err
	}
	if err := inv.writeClientFiles(outputDir, files); err != nil {
		return err
	}
	result.exportFields = &exportFields{
		OutputDir: outputDir, PatchPath: filepath.Join(outputDir, evidence.PatchFile),
		HasPassedFinalVerification: manifest.HasPassedFinalVerification, Summary: manifest.Summary, ExcludedMembers: manifest.Results.LeftOut,
	}
	inv.appendLine("%s", manifest.Summary)
	inv.appendScenarios(manifest.Results.Scenarios)
	inv.appendCosts(manifest.Results.Costs)
	inv.appendLine("patch: %s\npull request: %s", result.PatchPath, filepath.Join(outputDir, export.PullRequestFile))
	inv.appendLine("apply it with: %s SGLANG_CHECKOUT", filepath.Join(outputDir, export.ScriptFile))
	for _, member := range result.ExcludedMembers {
		inv.appendLine("%s %s is not in the patch: %s", member.Run, member.Technique, member.Reason)
	}
	return nil
}
