package progress

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/catalog"
)

// WorkSummary is what an agent with no memory needs to choose its next experiment.
type WorkSummary struct {
	Model      string         `json:"model"`
	Platform   string         `json:"platform"`
	Quality    campaign.Class `json:"quality"`
	Target     float64        `json:"target_speedup"`
	Speedup    float64        `json:"integrated_stack_speedup"`
	Gap        float64        `json:"gap"` // Target / Speedup, and at least 1
	Noise      float64        `json:"noise"`
	GPUSeconds float64        `json:"gpu_seconds"`
	NextRun    float64        `json:"next_run_gpu_seconds"`
	Stack      Stack          `json:"stack"`

	// Shares are of the stack's time per request.
	Shares  map[string]float64 `json:"time_shares"`
	Exact   ExactReach         `json:"exact_arithmetic"`
	Routes  []Route            `json:"routes"`
	Methods []Advice           `json:"methods"`
	// Switches names SGLang's own features that nobody has tried.
	Switches []string            `json:"untried_switches"`
	RuledOut map[string][]string `json:"ruled_out"` // methods, by reason
	Failed   []Failure           `json:"failed"`
	// Shortened says that lists were cut to keep the answer small.
	Shortened bool `json:"shortened,omitempty"`
}

// Route is a technique, with the most that one of its methods could gain.
type Route struct {
	Technique             campaign.Technique `json:"technique"`
	State                 string             `json:"state"`
	RemainingFailureCount int                `json:"patience_left"`
	Ceiling               float64            `json:"ceiling,omitempty"`
	// Reason is why it is closed, or has no method left.
	Reason string `json:"reason,omitempty"`
}

// Advice is a method that is worth trying.
type Advice struct {
	Method    string               `json:"method"`
	Ceiling   float64              `json:"ceiling"`
	ClosesGap bool                 `json:"closes_gap"`
	Does      string               `json:"does"`
	Switch    *campaign.Activation `json:"switch,omitempty"`
	Source    string               `json:"source,omitempty"`
}

// ExactReach is how far work that changes no arithmetic could take the baseline.
type ExactReach struct {
	// Estimate keeps only the GEMMs, attention and convolutions, at their present speed.
	Estimate float64 `json:"estimate,omitempty"`
	// Bound is a lossless certificate's.
	Bound   float64 `json:"bound,omitempty"`
	Meaning string  `json:"meaning"`
}

func roundToThousandths(value float64) float64 { return math.Round(value*1000) / 1000 }

// buildWorkSummary returns the output of work. It has no advice until the baseline is measured.
func buildWorkSummary(state campaign.State, current Progress, exact campaign.Certificate) *WorkSummary {
	s := &WorkSummary{
		Model: current.Model, Platform: current.Platform, Quality: state.SearchConfig.Quality, Target: current.Target, Speedup: current.StackSpeedup,
		Gap: roundToThousandths(max(1, current.Target/current.StackSpeedup)), Noise: current.Noise, GPUSeconds: roundToThousandths(current.GPUSeconds), NextRun: current.NextRunSeconds, Stack: BuildStack(state),
		Shares: map[string]float64{}, Methods: []Advice{}, Switches: []string{}, RuledOut: map[string][]string{}, Failed: ListFailures(state),
	}
	for _, members := range [][]Member{s.Stack.Members, s.Stack.LeftOut} {
		for i := range members {
			members[i].Hypothesis, members[i].Reason, members[i].Review = truncateText(members[i].Hypothesis, 100), truncateText(members[i].Reason, 160), ""
		}
	}
	var rankedMethods catalog.RankedMethods
	if state.Baseline != nil {
		rankedMethods, s.Exact = catalog.RankMethods(state), estimateExactReach(state, exact)
		for part, share := range catalog.ComputeTimeShares(state) {
			if share >= 0.02 {
				s.Shares[part] = roundToThousandths(share)
			}
		}
	}
	for _, status := range current.Techniques {
		s.Routes = append(s.Routes, buildRoute(status, rankedMethods))
	}
	s.addAdvice(rankedMethods, state.ListOpenTechniques())
	return s
}

func truncateText(text string, length int) string { return fmt.Sprintf("%.*s", length, text) }

func buildRoute(status campaign.TechniqueStatus, rankedMethods catalog.RankedMethods) Route {
	route := Route{Technique: status.Technique, State: status.State, RemainingFailureCount: status.RemainingFailureCount}
	switch best := rankedMethods.FindBest(status.Technique); {
	case status.ClosedReason != "":
		route.Reason = truncateText("closed: "+status.Reason, 120)
	case best != nil:
		route.Ceiling = best.Ceiling
	case len(rankedMethods) > 0:
		route.Reason = "every method in the catalog is ruled out"
	}
	return route
}

func (s *WorkSummary) addAdvice(rankedMethods catalog.RankedMethods, open []campaign.Technique) {
	// The limit per technique leaves room for the best methods of the other techniques.
	const maxMethodCount, maxPerTechnique = 9, 3
	listed := map[campaign.Technique]int{}
	for _, p := range rankedMethods {
		if !slices.Contains(open, p.Technique()) {
			continue
		}
		if p.RuledOut != "" {
			s.RuledOut[p.RuledOut] = append(s.RuledOut[p.RuledOut], p.ID)
		}
		if p.IsOpen() && p.Switch != nil {
			s.Switches = append(s.Switches, p.ID)
		}
		if p.IsOpen() && len(s.Methods) < maxMethodCount && listed[p.Technique()] < maxPerTechnique {
			listed[p.Technique()]++
			s.Methods = append(s.Methods, Advice{p.ID, p.Ceiling, p.Ceiling >= s.Gap, p.Does, p.Switch, p.Source})
		}
	}
}

func estimateExactReach(state campaign.State, exact campaign.Certificate) ExactReach {
	state.Top = campaign.Base
	reach, shares, kept := ExactReach{Bound: roundToThousandths(exact.MaxSpeedup)}, catalog.ComputeTimeShares(state), 1.0
	for _, role := range []string{"denoise", "decode", "encode", "other"} {
		kept -= shares[role] - shares[role+".gemm"] - shares[role+".attention"] - shares[role+".convolution"]
	}
	if shares["denoise.gemm"] > 0 {
		reach.Estimate = roundToThousandths(1 / kept)
	}
	switch target := float64(state.SearchConfig.Target); {
	case exact.ExcludesTarget:
		reach.Meaning = fmt.Sprintf("Lossless methods cannot reach the target of %.2fx: their bound is %.2fx. Use a lossy method, or run certify.", target, exact.MaxSpeedup)
	case reach.Estimate == 0:
		reach.Meaning = "There is no estimate: the trace has no GEMM time in the denoising stage."
	case reach.Estimate < target:
		reach.Meaning = fmt.Sprintf("Removing all overhead gives about %.2fx, below the target of %.2fx. The rest needs faster or less arithmetic, probably a lossy method.", reach.Estimate, target)
	default:
		reach.Meaning = fmt.Sprintf("Removing all overhead gives about %.2fx, so lossless methods could reach the target of %.2fx.", reach.Estimate, target)
	}
	return reach
}

// TruncateToSize drops list entries until the summary's JSON has at most maxBytes, or no entry is left.
func (s *WorkSummary) TruncateToSize(maxBytes int) {
	for more := true; more && len(campaign.JSON(s)) > maxBytes; {
		more = s.dropOneEntry()
	}
}

// dropOneEntry drops the least useful entry that is left, and reports whether there was one.
func (s *WorkSummary) dropOneEntry() bool {
	s.Shortened = true
	for _, keep := range []int{3, 1, 0} {
		if len(s.RuledOut) > 6*keep {
			delete(s.RuledOut, s.findRarestReason())
			return true
		}
		for reason, methods := range campaign.Sorted(s.RuledOut) {
			if cutLast(&methods, 2*keep) {
				s.RuledOut[reason] = methods
				return true
			}
		}
		if cutFirst(&s.Stack.LeftOut, keep) || cutFirst(&s.Stack.Members, 2*keep) || cutLast(&s.Switches, 4*keep) ||
			cutLast(&s.Methods, 2*keep) || cutLast(&s.Failed, keep) {
			return true
		}
	}
	return false
}

// findRarestReason returns the reason that rules out the fewest methods.
func (s *WorkSummary) findRarestReason() string {
	return slices.MinFunc(slices.Sorted(maps.Keys(s.RuledOut)), func(x, y string) int { return cmp.Compare(len(s.RuledOut[x]), len(s.RuledOut[y])) })
}

func cutLast[T any](list *[]T, keep int) bool {
	longer := len(*list) > keep
	if longer {
		*list = (*list)[:len(*list)-1]
	}
	return longer
}

func cutFirst[T any](list *[]T, keep int) bool {
	longer := len(*list) > keep
	if longer {
		*list = (*list)[max(1, len(*list)-20):]
	}
	return longer
}
