package diffusion

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/verifier"
)

// How much further than the control an output may lie and still count as rounding.
const controlFactor = 1.5

// isWithinRounding compares with the control. Means alone would let one broken frame through, so the worst frame
// must also meet the campaign's limit, unless the control's does not.
func isWithinRounding(d campaign.Distances, control *campaign.Distances, limits campaign.Limits) bool {
	return control != nil &&
		1-d.MeanSSIM <= controlFactor*(1-control.MeanSSIM) &&
		d.MeanPSNR >= control.MeanPSNR-20*math.Log10(controlFactor) &&
		(d.MeanLPIPS == nil || control.MeanLPIPS != nil && *d.MeanLPIPS <= controlFactor**control.MeanLPIPS) &&
		d.WorstFrameSSIM >= min(limits.WorstFrameSSIM, 1-controlFactor*(1-control.WorstFrameSSIM))
}

// listBreaches lists how distances miss the limits of the class high.
func listBreaches(d campaign.Distances, limits campaign.Limits) (breaches []string) {
	over := func(name string, value *float64, limit float64) {
		if value != nil && *value > limit {
			breaches = append(breaches, fmt.Sprintf("%s is %.3f, over the limit of %g", name, *value, limit))
		}
	}
	under := func(name string, value, limit float64) {
		if value < limit {
			breaches = append(breaches, fmt.Sprintf("%s is %.3f, under the limit of %g", name, value, limit))
		}
	}
	over("mean LPIPS", d.MeanLPIPS, limits.MeanLPIPS)
	over("the worst prompt's LPIPS", d.WorstPromptLPIPS, limits.WorstPromptLPIPS)
	under("mean SSIM", d.MeanSSIM, limits.MeanSSIM)
	under("the worst frame's SSIM", d.WorstFrameSSIM, limits.WorstFrameSSIM)
	under("mean PSNR", d.MeanPSNR, limits.MeanPSNR)
	return breaches
}

// classifyDistances returns the class that distances show, and why the campaign refuses them, if it does. It sets d.BeyondRounding.
func classifyDistances(criteria verifier.RunCriteria, d *campaign.Distances) (class campaign.Class, refusals []refusal) {
	if d.Identical {
		return campaign.Exact, nil
	}
	config, control := criteria.SearchConfig, summarizeControl(criteria)
	beyondRounding := listMeasureBreaches(d.Measures, control, campaign.Lossless)
	d.BeyondRounding = nil
	for _, breach := range beyondRounding {
		d.BeyondRounding = append(d.BeyondRounding, breach.measure.key)
	}
	summary := refusal{text: fmt.Sprintf("SSIM is %.3f (worst frame %.3f) and PSNR %.1f dB", d.MeanSSIM, d.WorstFrameSSIM, d.MeanPSNR)}
	if !d.MeetsSGLangLimits && !isWithinRounding(*d, control, config.Limits) {
		beyondRounding = slices.Insert(beyondRounding, 0, summary)
	}
	switch {
	case len(beyondRounding) == 0 && config.Quality.Admits(campaign.Lossless):
		return campaign.Lossless, convertToRefusals(findTightenedBreaches(*d, config.Limits))
	case len(beyondRounding) == 0:
		return campaign.Lossless, appendReason([]refusal{summary}, ", and the campaign accepts only exact outputs")
	case !config.Quality.Admits(campaign.High):
		return campaign.High, appendReason(beyondRounding, fmt.Sprintf(", and the campaign accepts only %s outputs", config.Quality))
	case !criteria.HasLPIPS:
		return campaign.High, appendReason(beyondRounding, ", which is beyond rounding. Without the lpips package nothing looser can be accepted")
	}
	return campaign.High, append(convertToRefusals(listBreaches(*d, config.Limits)), listMeasureBreaches(d.Measures, control, campaign.High)...)
}

// findTightenedBreaches applies the limits that are stricter than their defaults. The default limits bound only the class high,
// because rounding alone can exceed them, but a limit that the user tightened holds for every output.
func findTightenedBreaches(d campaign.Distances, limits campaign.Limits) []string {
	defaults := campaign.NewDefaultSearchConfig().Limits
	chooseUpper := func(limit, standard float64) float64 {
		if limit < standard {
			return limit
		}
		return math.Inf(1)
	}
	chooseLower := func(limit, standard float64) float64 { return -chooseUpper(-limit, -standard) }
	tightened := campaign.Limits{
		MeanLPIPS: chooseUpper(limits.MeanLPIPS, defaults.MeanLPIPS), WorstPromptLPIPS: chooseUpper(limits.WorstPromptLPIPS, defaults.WorstPromptLPIPS),
		MeanSSIM: chooseLower(limits.MeanSSIM, defaults.MeanSSIM), WorstFrameSSIM: chooseLower(limits.WorstFrameSSIM, defaults.WorstFrameSSIM),
		MeanPSNR: chooseLower(limits.MeanPSNR, defaults.MeanPSNR),
	}
	breaches := listBreaches(d, tightened)
	if limit := min(tightened.MeanLPIPS, tightened.WorstPromptLPIPS); d.MeanLPIPS == nil && !math.IsInf(limit, 1) {
		breaches = append(breaches, fmt.Sprintf("the outputs differ from the baseline's, and without the lpips package the LPIPS limit of %g cannot be checked", limit))
	}
	return breaches
}

// ClassifyWithDefaults classifies outputs that belong to no campaign, and so have no control. It sets d.BeyondRounding.
func ClassifyWithDefaults(d *campaign.Distances, outputs []evidence.NamedOutput) (campaign.Class, campaign.Findings) {
	class, refusals := classifyDistances(verifier.RunCriteria{SearchConfig: campaign.NewDefaultSearchConfig(), HasLPIPS: d.MeanLPIPS != nil}, d)
	var findings campaign.Findings
	for _, item := range refusals {
		_, location := item.locate(outputs)
		findings.Add(campaign.Quality, "%s (worst at %s).", item.text, location)
	}
	return class, findings
}

// listApproximations names what makes a build lossy whatever its pixels show.
func listApproximations(criteria verifier.RunCriteria, run *evidence.Record) (names []string) {
	for _, technique := range criteria.Techniques {
		if technique.GetStrictestClass() == campaign.High {
			names = append(names, "the technique "+string(technique))
		}
	}
	for _, feature := range listAddedSwitches(criteria, run) {
		if feature.Approximate {
			names = append(names, feature.Name)
		}
	}
	return names
}

func checkApproximationsAllowed(criteria verifier.RunCriteria, approximations []string) campaign.Findings {
	if len(approximations) == 0 || criteria.SearchConfig.Quality == campaign.High {
		return nil
	}
	return campaign.NewFindings(campaign.Quality, "%s is approximate, and the campaign accepts only %s work. Remove it.", verifier.FormatList(approximations), criteria.SearchConfig.Quality)
}

func buildQualityFindings(run *evidence.Record, refusals []refusal) (findings campaign.Findings) {
	for _, item := range refusals {
		worst, location := item.locate(run.ListScoredOutputs())
		findings.Add(campaign.Quality, "%s (worst at %s). Look at %s, then approximate less.",
			item.text, location, filepath.Join(evidence.GetRunDir(run.Run), worst.Sheet))
	}
	return findings
}

// checkQualityIsReachable ends a run that would fail even if its remaining outputs are perfect. A run within the default limits
// goes on whatever the campaign's own are, so that an amendment can accept it without another run. Without LPIPS none can.
func checkQualityIsReachable(criteria verifier.RunCriteria, run *evidence.Record) campaign.Findings {
	if criteria.IsBase || criteria.Reference == nil || len(run.Scored) == run.PlannedCount {
		return nil
	}
	if findings := checkApproximationsAllowed(criteria, listApproximations(criteria, run)); len(findings) > 0 {
		return findings
	}
	best := summarizeOutputs(criteria, run.Scored, criteria.Reference.Scored)
	if best == nil {
		return nil
	}
	if criteria.HasLPIPS && len(listBreaches(*best, campaign.NewDefaultSearchConfig().Limits)) == 0 &&
		len(listMeasureBreaches(best.Measures, summarizeControl(criteria), campaign.High)) == 0 {
		return nil
	}
	_, findings := Policy{}.GradeQuality(criteria, run)
	return findings
}

// IsApproximate implements verifier.Policy.
func (Policy) IsApproximate(criteria verifier.RunCriteria) bool {
	return len(listApproximations(criteria, nil)) > 0
}

// GradeQuality implements verifier.Policy.
func (Policy) GradeQuality(criteria verifier.RunCriteria, run *evidence.Record) (verifier.QualityReport, campaign.Findings) {
	distances := summarizeOutputs(criteria, run.Scored, criteria.Reference.Scored)
	if distances == nil {
		return verifier.QualityReport{Class: campaign.High}, campaign.NewFindings(campaign.Quality, "an output of %s lacks a complete set of metrics.", run.Run)
	}
	class, refusals := classifyDistances(criteria, distances)
	if len(run.Scored) < run.PlannedCount {
		for i := range refusals {
			refusals[i].text = "even if the remaining outputs were perfect, " + refusals[i].text
		}
	}
	approximations := listApproximations(criteria, run)
	if len(approximations) > 0 {
		class = campaign.High
	}
	findings := checkApproximationsAllowed(criteria, approximations)
	findings.Join(buildQualityFindings(run, refusals))
	return verifier.QualityReport{Class: class, Distances: distances}, findings
}
