package verifier

import (
	"fmt"
	"slices"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/verifier/stats"
)

const holdoutAdvice = "The gain depends on the benchmark prompts or their seed. Make the change general."

// finalVerification evaluates a stack on holdout prompts. To find the layer at fault it runs shorter and shorter stacks.
type finalVerification struct {
	*evaluation
	promptSet campaign.PromptSetID
	layers    []campaign.Candidate
}

// EvaluateFinalVerification returns the verdict of the open attempt, or the next block that it needs.
func (v Verifier) EvaluateFinalVerification(state campaign.State) (EvaluationResult, error) {
	f := &finalVerification{evaluation: v.newEvaluation(state), promptSet: state.GetAttempt().Number, layers: state.ListLayers(state.Top)}
	err := f.evaluateStack()
	return f.buildResult(), err
}

func (f *finalVerification) evaluateStack() error {
	for _, layer := range slices.Backward(f.layers) {
		inspected, err := f.checkStackUpTo(layer)
		if err != nil || f.needsRun() {
			return err
		}
		if len(inspected.findings) > 0 {
			f.setFailedLayer(layer, inspected.getRunID(), inspected.findings)
			continue
		}
		if f.verdict.FailedCandidateID.IsSet() {
			return nil // the layer above this one is at fault
		}
		return f.concludePassingStack(inspected)
	}
	return nil
}

func (f *finalVerification) setFailedLayer(layer campaign.Candidate, runID string, findings campaign.Findings) {
	f.verdict.FailedCandidateID, f.verdict.Run, f.verdict.Findings = layer.ID.Ref(), runID, findings
}

// listAttemptBlocks returns the blocks of c that belong to the open attempt.
func (f *finalVerification) listAttemptBlocks(c comparison) []block {
	return slices.DeleteFunc(slices.Clone(c.blocks), func(b block) bool { return b.subject.PromptSet != f.promptSet })
}

func halveGain(gain float64) float64 { return 1 + (gain-1)/2 }

// keepsHalfOfGain reports whether half of gain remains on the holdout prompts. A refusal is permanent, so it takes
// several blocks and is made against gainLow. The result is true while a block is required.
func (f *finalVerification) keepsHalfOfGain(c comparison, gain, gainLow float64) (holdoutGain float64, isKept bool) {
	if len(f.listAttemptBlocks(c)) == 0 {
		reason := fmt.Sprintf("%s is timed against %s on new holdout prompts", describeBuild(c.subjectID), describeBuild(c.referenceID))
		f.requireHoldoutBlock(c, c.referenceID == campaign.Base, reason)
		return 0, true
	}
	holdout, blockCount := f.inferSpeedup(c, f.weights).ComputeInterval(), len(c.blocks)
	refusalBlockCount := robustBlockCount
	if !c.isInterleaved() {
		refusalBlockCount = unsteadyBlockCount // holdout blocks all have one order
	}
	switch {
	case holdout.Low >= halveGain(gain), blockCount >= robustBlockCount && holdout.Ratio >= halveGain(gainLow):
		return holdout.Ratio, true
	case blockCount >= maxBlockCount, blockCount >= refusalBlockCount && holdout.High < halveGain(gainLow):
		return holdout.Ratio, false
	}
	f.requireHoldoutBlock(c, false, fmt.Sprintf("the holdout prompts show %s, and must keep half of the gain of %.3fx", formatEstimate(holdout, blockCount), gain))
	return 0, true
}

func describeBuild(id campaign.CandidateID) string {
	if id == campaign.Base {
		return "the baseline"
	}
	return "the stack up to " + id.String()
}

// checkStackUpTo checks the stack that ends with layer as a whole.
func (f *finalVerification) checkStackUpTo(layer campaign.Candidate) (inspection, error) {
	inspected, err := f.inspectHoldoutRuns(layer.ID)
	if err != nil || len(inspected.findings) > 0 {
		return inspected, err
	}
	benchmark := layer.Verdict
	if speedup, isKept := f.keepsHalfOfGain(f.findComparison(layer.ID, campaign.Base, true), benchmark.Speedup, benchmark.SpeedupLow); !isKept {
		inspected.findings.Add(campaign.Holdout, "the stack up to %s has a speed-up of %.2fx on the holdout prompts, and %.2fx on the benchmark prompts. %s",
			benchmark.Run, speedup, benchmark.Speedup, holdoutAdvice)
	}
	return inspected, nil
}

func (f *finalVerification) concludePassingStack(inspected inspection) error {
	top, target := f.layers[len(f.layers)-1], float64(f.state.SearchConfig.Target)
	c := f.findComparison(top.ID, campaign.Base, true)
	speedup := f.estimateResult(c)
	if err := f.findOverfittedLayer(speedup.Interval); err != nil || f.needsRun() || f.verdict.FailedCandidateID.IsSet() {
		return err
	}
	blockCount := len(f.listAttemptBlocks(c))
	canReachTarget := speedup.Ratio >= target || speedup.High >= target && blockCount < robustBlockCount
	estimate := formatEstimate(speedup.Interval, len(c.blocks))
	switch {
	case top.Verdict.SpeedupLow >= target && speedup.Low < target && canReachTarget && blockCount < maxTargetBlockCount:
		f.requireHoldoutBlock(c, false, fmt.Sprintf("the holdout prompts show %s, and the low end must reach the target of %.2fx", estimate, target))
	case speedup.High < top.Verdict.SpeedupLow && len(c.blocks) < robustBlockCount:
		f.requireHoldoutBlock(c, false, fmt.Sprintf("the holdout prompts show %s, which would replace the benchmark's %.3fx", estimate, top.Verdict.Speedup))
	}
	f.setInspection(inspected)
	f.verdict.Seconds, f.verdict.StageSeconds = computeMeanTimes(inspected.record)
	f.setResult(speedup)
	f.verdict.BlockCount, f.verdict.Noise, f.verdict.Checks = blockCount, stats.Round(speedup.posterior.GetMeanNoise()), inspected.checks
	if top.Verdict.QualityClass != campaign.Exact {
		f.verdict.Outcome = campaign.Verified // the agent has reviewed this stack
	}
	return nil
}

// findOverfittedLayer looks for a layer whose own gain vanishes on the holdout prompts while other layers keep the
// stack's above half. It requires runs only where the stack has lost enough for that.
func (f *finalVerification) findOverfittedLayer(holdout stats.Interval) error {
	for index, layer := range slices.Backward(f.layers) {
		explainsLoss := func(c campaign.Candidate) bool {
			return layer.Verdict.Speedup/holdout.Ratio > c.Verdict.Gain/halveGain(c.Verdict.Gain)
		}
		if holdout.High >= layer.Verdict.Speedup || !slices.ContainsFunc(f.layers[:index+1], explainsLoss) {
			return nil
		}
		if layer.Parent != campaign.Base {
			// A shorter stack that fails by itself says nothing about this one, which has passed.
			if inspected, err := f.inspectHoldoutRuns(layer.Parent); err != nil || len(inspected.findings) > 0 {
				return err
			}
		}
		if inspected, err := f.inspectHoldoutRuns(layer.ID); err != nil || len(inspected.findings) > 0 {
			return err
		}
		c := f.findComparison(layer.ID, layer.Parent, true)
		gain, isKept := f.keepsHalfOfGain(c, layer.Verdict.Gain, layer.Verdict.GainLow)
		if !isKept {
			f.setFailedLayer(layer, c.blocks[0].subject.ID, campaign.NewFindings(campaign.Holdout,
				"%s gains %.2fx on the holdout prompts, and %.2fx on the benchmark prompts. %s", layer.Verdict.Run, gain, layer.Verdict.Gain, holdoutAdvice))
		}
		if !isKept || f.needsRun() {
			return nil
		}
		// The stack below has the rest of the speed-up.
		holdout = stats.Interval{Ratio: holdout.Ratio / gain, High: holdout.High / gain}
	}
	return nil
}
