package catalog

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
)

// RankedMethod is a method as it stands in one campaign. Its Switch is filled in for the workload.
type RankedMethod struct {
	Method
	// Ceiling is the most that it could gain on the stack, by Amdahl's law.
	Ceiling float64 `json:"ceiling,omitempty"`
	// RuledOut is why it cannot be used here.
	RuledOut string `json:"ruled_out,omitempty"`
	// Tried is "in the stack", or the outcome of its latest run.
	Tried string `json:"tried,omitempty"`
}

// IsOpen reports whether the method could be tried, and has not been.
func (p RankedMethod) IsOpen() bool { return p.RuledOut == "" && p.Tried == "" }

// RankedMethods is sorted by descending Ceiling.
type RankedMethods []RankedMethod

const inStack = "in the stack"

// RankMethods ranks every method for a campaign whose baseline is measured.
func RankMethods(state campaign.State) (rankedMethods RankedMethods) {
	context := newRoutingContext(state)
	shares, tried := ComputeTimeShares(state), findOutcomes(state)
	for _, method := range Methods() {
		rankedMethod := RankedMethod{Method: method, Tried: tried[method.ID]}
		rankedMethod.RuledOut = context.findExclusionReason(method, rankedMethod.Tried == inStack)
		rankedMethod.Switch = context.fillSwitch(method)
		if state.LaunchConfig.UnsupportedMethods[method.ID] != "" {
			rankedMethod.Source = "" // files move, and the edit is still possible
		}
		var share float64
		for _, part := range method.ActsOn {
			share += shares[part]
		}
		// Without a trace, any class of work could be all of its stage.
		if role, _, _ := strings.Cut(method.ActsOn[0], "."); len(state.GetStackProfile().Stages) == 0 {
			share = max(share, shares[role])
		}
		removes := min(method.Removes, context.computeActiveStepShare(method.Schedule))
		rankedMethod.Ceiling = math.Round(1000/(1-min(share*removes, 0.99))) / 1000
		for _, other := range method.Conflicts {
			if tried[other] == inStack && rankedMethod.RuledOut == "" {
				rankedMethod.RuledOut = "it conflicts with " + other + ", which is in the stack"
			}
		}
		rankedMethods = append(rankedMethods, rankedMethod)
	}
	slices.SortStableFunc(rankedMethods, func(a, b RankedMethod) int { return cmp.Compare(b.Ceiling, a.Ceiling) })
	return rankedMethods
}

// ComputeTimeShares splits the stack's time per request by the role of the stage, and within each by class of work.
// The stages' times come from timed runs, since a trace has only a few steps and slows the host down.
func ComputeTimeShares(state campaign.State) map[string]float64 {
	shares, profile := map[string]float64{}, state.GetStackProfile()
	whole, stages := state.GetStackStages()
	for stage, seconds := range campaign.Sorted(stages) {
		if slices.ContainsFunc(state.LaunchConfig.OutOfScopeStages, campaign.MatchStage(stage)) {
			continue
		}
		role := campaign.GetStageRole(stage)
		shares[role] += seconds / whole
		for class, share := range profile.Stages[campaign.GetStageKey(stage)].Shares {
			shares[role+"."+class] += share * seconds / whole
		}
	}
	return shares
}

// findOutcomes maps each tried method to its outcome. It knows a method by a delivery's name for it, or by its switch.
func findOutcomes(state campaign.State) map[string]string {
	outcomes := map[string]string{}
	mark := func(candidate campaign.Candidate, outcome string) {
		for _, method := range Methods() {
			if candidate.Delivery.Method == method.ID || hasSwitch(candidate.Delivery.Activation, method) {
				outcomes[method.ID] = outcome
			}
		}
	}
	for _, candidate := range state.Candidates {
		if verdict := state.GetVerdict(candidate.ID); verdict != nil && verdict.Run != "" {
			mark(candidate, string(verdict.Outcome))
		}
	}
	for _, layer := range state.ListLayers(state.Top) {
		mark(layer, inStack)
	}
	return outcomes
}

// FilterByID narrows the list to the method of a name.
func (p RankedMethods) FilterByID(id string) (RankedMethods, error) {
	var ids []string
	for _, rankedMethod := range p {
		ids = append(ids, rankedMethod.ID)
		if rankedMethod.ID == id {
			return RankedMethods{rankedMethod}, nil
		}
	}
	return nil, campaign.BadInput("there is no method %q; the nearest is %q", id, campaign.FindNearest(id, ids))
}

// FindBest returns a technique's method with the largest ceiling among those that are not ruled out, or nil.
func (p RankedMethods) FindBest(technique campaign.Technique) *RankedMethod {
	for i := range p {
		if p[i].Technique() == technique && p[i].RuledOut == "" {
			return &p[i]
		}
	}
	return nil
}

// SortTechniques sorts techniques by their best method that is still open.
func (p RankedMethods) SortTechniques(techniques []campaign.Technique) []campaign.Technique {
	findRank := func(technique campaign.Technique) uint {
		return uint(slices.IndexFunc(p, func(rankedMethod RankedMethod) bool {
			return rankedMethod.IsOpen() && rankedMethod.Technique() == technique
		}))
	}
	return slices.SortedStableFunc(slices.Values(techniques), func(a, b campaign.Technique) int { return cmp.Compare(findRank(a), findRank(b)) })
}

// ListUntried lists the methods that are still open.
func (p RankedMethods) ListUntried() []string {
	ids := []string{}
	for _, rankedMethod := range p {
		if rankedMethod.IsOpen() {
			ids = append(ids, rankedMethod.ID)
		}
	}
	return ids
}

// CheckNoGain returns an error unless a candidate of technique was measured, or its best ceiling is below the timing noise.
func CheckNoGain(state campaign.State, technique campaign.Technique) error {
	if slices.ContainsFunc(state.Candidates, func(c campaign.Candidate) bool {
		return c.Technique == technique && c.Verdict != nil && (c.Verdict.Gain > 0 || c.Verdict.Run != "" && (c.Verdict.Findings.Has(campaign.Quality) || c.Verdict.Findings.Has(campaign.NoGain)))
	}) {
		return nil
	}
	best := RankMethods(state).FindBest(technique)
	if best == nil {
		return campaign.Illegal("every %s method is ruled out for this campaign, so no_gain cannot be measured; skip it as unsupported", technique)
	}
	if best.Ceiling-1 >= state.Baseline.Noise {
		return campaign.Illegal("no %s candidate has been measured, and the profile allows %s a speed-up of up to %.2fx, above the timing noise of %.1f%%. "+
			"Measure a candidate, or skip it as unsupported or blocked", technique, best.ID, best.Ceiling, 100*state.Baseline.Noise)
	}
	return nil
}
