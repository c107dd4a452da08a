package verifier

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/verifier/stats"
)

// comparison holds the blocks of two builds, on the benchmark prompts or on holdout prompts.
type comparison struct {
	key                    comparisonKey
	subjectID, referenceID campaign.CandidateID
	blocks                 []block
	// earlyStops are the blocks whose subject was ended for its speed. They were selected for looking slow, so no estimate uses them.
	earlyStops []block
}

type comparisonKey struct {
	subject, reference string
	isHoldout          bool
	environmentVersion int
}

// groupBlocks sorts the campaign's blocks into comparisons, in the order of their first blocks.
func groupBlocks(state campaign.State) (comparisons []comparison) {
	for _, pair := range listRunPairs(state) {
		// The subject is the higher layer, which is the newer candidate.
		subject, reference := pair.first, pair.second
		isSubjectFirst := subject.Candidate >= reference.Candidate
		if !isSubjectFirst {
			subject, reference = reference, subject
		}
		b := newBlock(state.LaunchConfig.Workload, subject, reference, isSubjectFirst)
		key := comparisonKey{b.subject.Key, b.reference.Key, b.subject.PromptSet != campaign.BenchmarkPrompts, b.subject.EnvironmentVersion}
		index := slices.IndexFunc(comparisons, func(c comparison) bool { return c.key == key })
		if index < 0 {
			index, comparisons = len(comparisons), append(comparisons, comparison{key: key})
		}
		// checkCompletion rejects a complete run that lacks a request.
		switch c := &comparisons[index]; {
		case !b.subject.IsTimed():
			c.earlyStops = append(c.earlyStops, b)
		case len(b.pairs.Subject) >= cmp.Or(b.subject.Sampling.RequestCount, campaign.PromptCount):
			c.blocks = append(c.blocks, b)
		}
	}
	return comparisons
}

// findComparison returns the blocks of two candidates' builds in the current environment version, and lists their runs
// among the verdict's inputs. Holdout blocks are pooled over all attempts.
func (e *evaluation) findComparison(subject, reference campaign.CandidateID, isHoldout bool) comparison {
	c := comparison{key: comparisonKey{e.state.GetCandidate(subject).Build.Key, e.state.GetCandidate(reference).Build.Key, isHoldout, e.state.EnvironmentVersion}}
	if index := slices.IndexFunc(e.comparisons, func(other comparison) bool { return other.key == c.key }); index >= 0 {
		c = e.comparisons[index]
	}
	c.subjectID, c.referenceID = subject, reference
	for _, b := range slices.Concat(c.blocks, c.earlyStops) {
		e.verdict.Inputs[b.subject.ID], e.verdict.Inputs[b.reference.ID] = b.subject.Result.Digest, b.reference.Result.Digest
	}
	return c
}

// listScenarioWeights returns the share of each scenario in a speed-up.
func listScenarioWeights(workload campaign.Workload) []float64 {
	weights := make([]float64, len(workload.Scenarios))
	for i, scenario := range workload.Scenarios {
		weights[i] = scenario.Weight
	}
	floats.Scale(1/floats.Sum(weights), weights)
	return weights
}

// getControlBlock returns the baseline and the control as a block of two equally fast builds. Both must be complete.
func (e *evaluation) getControlBlock() block {
	baseline, control := e.state.FindFirstCompleteRun(campaign.RunPlan{Purpose: campaign.BaselineRun}), e.state.FindFirstCompleteRun(campaign.RunPlan{Purpose: campaign.ControlRun})
	return newBlock(e.state.LaunchConfig.Workload, *control, *baseline, false)
}

// learnNoise returns what the campaign has shown of the noise, apart from the comparison with key.
func (e *evaluation) learnNoise(key comparisonKey) stats.Noise {
	if noise, isCached := e.noiseCache[key]; isCached {
		return noise
	}
	var others [][]stats.Observation
	for _, c := range e.comparisons {
		if c.key != key && len(c.blocks) > 1 {
			others = append(others, observeBlocks(c.blocks, e.weights))
		}
	}
	e.noiseCache[key] = stats.LearnNoise(others)
	return e.noiseCache[key]
}

// inferSpeedup needs at least one block. weights select and weight the scenarios.
func (e *evaluation) inferSpeedup(c comparison, weights []float64) stats.Posterior {
	return e.learnNoise(c.key).Infer(observeBlocks(c.blocks, weights))
}

func (c comparison) isInterleaved() bool {
	return !slices.ContainsFunc(c.blocks, func(b block) bool { return !b.isInterleaved() })
}

// figure is a speed-up with its subject's time per request.
type figure struct {
	stats.Interval
	seconds float64
}

// result has the figure of a comparison and, if there are several scenarios, that of each.
type result struct {
	figure
	scenarios []figure
	posterior stats.Posterior
}

// estimateResult needs at least one block.
func (e *evaluation) estimateResult(c comparison) result {
	buildFigure := func(posterior stats.Posterior, weights []float64) figure {
		var seconds []float64
		for _, b := range c.blocks {
			if c.key.isHoldout || b.subject.IsFullLength() {
				seconds = append(seconds, b.computeSubjectSeconds(weights))
			}
		}
		return figure{posterior.ComputeInterval(), stats.Round(stats.Median(seconds))}
	}
	r := result{posterior: e.inferSpeedup(c, e.weights)}
	r.figure = buildFigure(r.posterior, e.weights)
	for index := 0; len(e.weights) > 1 && index < len(e.weights); index++ {
		weights := make([]float64, len(e.weights))
		weights[index] = 1
		r.scenarios = append(r.scenarios, buildFigure(e.inferSpeedup(c, weights), weights))
	}
	return r
}

func formatEstimate(interval stats.Interval, blockCount int) string {
	unit := "blocks"
	if blockCount == 1 {
		unit = "block"
	}
	return fmt.Sprintf("%.3fx (%.3f to %.3f) after %d %s", interval.Ratio, interval.Low, interval.High, blockCount, unit)
}
