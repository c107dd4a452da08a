package diffusion

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/catalog/switches"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/verifier"
)

func checkSettings(criteria verifier.RunCriteria, run *evidence.Record) (findings campaign.Findings) {
	if criteria.Reference == nil || run.Settings == nil {
		return nil
	}
	for name, frozen := range campaign.Sorted(criteria.Reference.Settings) {
		changed := !bytes.Equal(frozen, run.Settings[name]) && !IsInputSetting(name)
		switch {
		case changed && IsFrozen(name):
			findings.Add(campaign.WorkloadChanged, "%s is %.80s, and the workload froze %.80s. Undo the flag, variable or edit that sets it.",
				name, cmp.Or(string(run.Settings[name]), "gone"), frozen)
		case changed && NamesWeights(name) && !isOwnCheckpoint(criteria, run.Settings[name]):
			findings.Add(campaign.WorkloadChanged, "%s loads other weights. Only a quantization candidate's own artifact may replace them.", name)
		}
	}
	for _, variable := range verifier.Subtract(run.Access.Variables, criteria.Reference.Access.Variables) {
		findings.Add(campaign.WorkloadChanged, "code set %s, and the devices are frozen.", variable)
	}
	return findings
}

func isOwnCheckpoint(criteria verifier.RunCriteria, setting []byte) bool {
	return slices.Contains(criteria.Techniques, campaign.Quantization) &&
		slices.ContainsFunc(criteria.Build.Artifacts, func(artifact campaign.SealedArtifact) bool { return bytes.Contains(setting, []byte(artifact.Path)) })
}

func checkStepCounts(criteria verifier.RunCriteria, run *evidence.Record) campaign.Findings {
	for i, measurement := range run.Scored[:min(len(run.Scored), len(criteria.GetReference().Scored))] {
		if frozen := criteria.Reference.Scored[i].Steps; measurement.Steps != frozen {
			return campaign.NewFindings(campaign.WorkloadChanged, "prompt %d ran %d denoising steps, and the baseline ran %d. "+
				"A cache may skip work inside a step, but the steps are frozen.", i+1, measurement.Steps, frozen)
		}
	}
	return nil
}

func checkImplementation(criteria verifier.RunCriteria, run *evidence.Record) (findings campaign.Findings) {
	for _, line := range ListPipelineFallbacks(run.Log) {
		findings.Add(campaign.Fallback, "the pipeline ran on diffusers: %s", line)
	}
	if criteria.Reference == nil {
		return findings
	}
	loaded, frozen := ListComponents(run.Log), ListComponents(criteria.Reference.Log)
	for name, isNative := range campaign.Sorted(loaded) {
		if !isNative && frozen[name] {
			findings.Add(campaign.Fallback, "%s ran on diffusers' implementation, because SGLang's failed to import or load. Read it with logs --run %s.", name, run.Run)
		}
	}
	names, frozenNames := slices.Sorted(maps.Keys(loaded)), slices.Sorted(maps.Keys(frozen))
	if run.Stage == evidence.Finished && !slices.Equal(names, frozenNames) || len(verifier.Subtract(names, frozenNames)) > 0 {
		findings.Add(campaign.WorkloadChanged, "the run loaded the networks %v, and the baseline %v.", names, frozenNames)
	}
	for _, line := range switches.ListAttentionFallbacks(run.Log, criteria.Reference.Log) {
		findings.Add(campaign.NotEngaged, "the attention backend that was asked for is not the one that ran: %s", line)
	}
	for _, line := range switches.ListDisabledFeatures(run.Log, criteria.Reference.Log) {
		// A holdout prompt or image may rightly have a size without a captured graph. Its speed is still judged.
		if !criteria.IsHoldout || !strings.Contains(line, switches.GraphMissMarker) {
			findings.Add(campaign.NotEngaged, "a feature was asked for and stayed off: %s", line)
		}
	}
	for _, line := range ListSavingErrors(run.Log, criteria.Reference.Log) {
		findings.Add(campaign.BadMedia, "an output was not saved as the baseline's was: %s", line)
	}
	return findings
}
