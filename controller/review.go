package controller

import (
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
)

// Review is what the agent has to look at before it records a review.
type Review struct {
	Run     string   `json:"run"`
	Diff    string   `json:"diff"`
	Sheets  []string `json:"sheets"`
	LookFor string   `json:"look_for"`
	// Activation holds the values of the switches that the run had beyond the baseline's command. The diff does not show them.
	Activation campaign.Activation `json:"activation,omitzero"`
	Quality    *campaign.Distances `json:"quality,omitempty"`
}

// DescribePendingReview returns the review that is due, or nil.
func (c Campaign) DescribePendingReview(state campaign.State) (*Review, error) {
	verdict := state.GetPendingReview()
	if verdict == nil || state.IsBusy() {
		return nil, nil
	}
	run, err := state.FindRun(verdict.Run)
	if err != nil {
		return nil, err
	}
	record, err := c.GetArchive().ReadRecord(run.ID, run.Result.Digest)
	if err != nil {
		return nil, err
	}
	review := &Review{
		Run: run.ID, Diff: c.GetPath(evidence.GetCandidateDir(run.Candidate), evidence.DiffFile), Sheets: []string{},
		LookFor: describeReviewTask(*verdict), Activation: state.GetCandidate(run.Candidate).Build.Activation, Quality: verdict.Quality,
	}
	for _, output := range append(record.ListScoredOutputs(), record.ListCheckOutputs()...) {
		if output.Sheet != "" {
			review.Sheets = append(review.Sheets, c.GetPath(evidence.GetRunDir(run.ID), output.Sheet))
		}
	}
	return review, nil
}

func describeReviewTask(verdict campaign.Verdict) string {
	task := "Open the sheets. Fail the run if the subject, text, faces, motion, colours or audio are damaged, " +
		"if the worst region shows an artifact, or if the diff depends on the prompts or the seed."
	if verdict.QualityClass != campaign.High {
		task += " It counts as lossless, which pixels cannot prove: fail it if the diff skips, reuses, prunes or quantizes any work, or if a switch does."
	}
	if verdict.Quality != nil && len(verdict.Quality.BeyondRounding) > 0 {
		task += " Check these measures first, since they are beyond rounding: " + strings.Join(verdict.Quality.BeyondRounding, ", ") + "."
	}
	return task
}

// ListSwitches returns one line for each variable, server flag and sampling value of the activation.
func (r Review) ListSwitches() (lines []string) {
	for name, value := range campaign.Sorted(r.Activation.Env) {
		lines = append(lines, name+"="+string(value))
	}
	for _, flag := range campaign.ParseFlags(r.Activation.ServerArgs) {
		lines = append(lines, strings.Join(append([]string{"--" + strings.ReplaceAll(flag.Name, "_", "-")}, flag.Values...), " "))
	}
	for name, value := range campaign.Sorted(r.Activation.SamplingParams) {
		lines = append(lines, "sampling."+name+"="+string(campaign.JSON(value)))
	}
	return lines
}
