package main

import (
	"os"
	"path/filepath"

	"github.com/urfave/cli/v3"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller"
)

var reviewSpec = commandSpec{
	name: "review", usage: "record your review of a run's diff and contact sheets", requiredFlags: []string{"run", "note"}, canWait: true,
	flags: []cli.Flag{
		newStringFlag("run", "the run `ID` in the verdict"),
		newBoolFlag("pass", "accept the candidate"),
		newBoolFlag("fail", "reject the candidate"),
		newStringFlag("note", "your observations, as `TEXT`"),
	},
	handler: newHandler(runReview),
}

type reviewResponse struct{ jobResult }

func runReview(inv *invocation) (*reviewResponse, error) {
	if inv.Bool("pass") == inv.Bool("fail") {
		return nil, campaign.BadInput("review requires exactly one of --pass and --fail")
	}
	body := &reviewResponse{}
	err := inv.recordAndWait(&body.jobResult, campaign.Reviewed{Run: inv.String("run"), Pass: inv.Bool("pass"), Note: inv.getRedactedFlag("note")})
	if inv.Bool("fail") && inv.exitCode == exitRefused {
		inv.exitCode = 0 // --fail requested the rejection
	}
	return body, err
}

// reportPendingReview returns the pending review, or nil, and describes it in the text output.
func (inv *invocation) reportPendingReview(state campaign.State) (*controller.Review, error) {
	review, err := inv.campaign.DescribePendingReview(state)
	if review == nil {
		return nil, err
	}
	if inv.caller != nil {
		if err := inv.sendReviewFiles(state, review); err != nil {
			return nil, err
		}
	}
	inv.appendLine("review %s: %s\n  diff:  %s", review.Run, review.LookFor, review.Diff)
	for _, line := range review.ListSwitches() {
		inv.appendLine("  switch: %s", line)
	}
	for _, sheet := range review.Sheets {
		inv.appendLine("  sheet: %s", sheet)
	}
	return review, nil
}

// sendReviewFiles copies the diff and the contact sheets to the remote client, and sets review's paths to the copies.
func (inv *invocation) sendReviewFiles(state campaign.State, review *controller.Review) error {
	directory := inv.getDownloadPath(state, review.Run)
	paths := []*string{&review.Diff}
	for index := range review.Sheets {
		paths = append(paths, &review.Sheets[index])
	}
	files := map[string][]byte{}
	for _, path := range paths {
		content, err := os.ReadFile(*path)
		if err != nil {
			return err
		}
		name := filepath.Base(*path)
		files[name] = content
		*path = filepath.Join(directory, name)
	}
	return inv.writeClientFiles(directory, files)
}
