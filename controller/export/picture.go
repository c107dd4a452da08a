package export

import (
	"path/filepath"
	"slices"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/evidence/archive"
)

// picture is the review sheet of one output.
type picture struct {
	Prompt string
	// FrameNumber is that of the worst frame, counted from 1.
	FrameNumber, FrameCount int
	png                     []byte
}

// findWorstPicture returns the review sheet of the benchmark output with the lowest SSIM in any frame, or nil if no
// frame differs from the baseline's. The sheet is sealed evidence, so an audit gets the same bytes without a decoder.
// Sheets of the final verification are never used: they would publish the holdout prompts.
func findWorstPicture(archive archive.Archive, state campaign.State) (*picture, error) {
	run, err := state.FindRun(state.GetVerdict(state.Top).Run)
	if err != nil {
		return nil, err
	}
	record, err := archive.ReadRecord(run.ID, run.Result.Digest)
	if err != nil {
		return nil, err
	}
	var worst *evidence.NamedOutput
	for _, output := range record.ListScoredOutputs() {
		if output.Sheet == "" || output.Distance == nil {
			continue
		}
		if worst == nil || slices.Min(output.Distance.SSIM) < slices.Min(worst.Distance.SSIM) {
			worst = &output
		}
	}
	if worst == nil {
		return nil, nil
	}
	png, err := archive.ReadFile(filepath.Join(evidence.GetRunDir(run.ID), worst.Sheet), record.Files[worst.Sheet])
	return &picture{Prompt: worst.Prompt, FrameNumber: worst.Distance.FindWorstFrame() + 1, FrameCount: len(worst.Distance.SSIM), png: png}, err
}
