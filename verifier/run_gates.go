package verifier

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/evidence/runlog"
)

// RunCriteria are what a run must meet. The baseline's own run has no Reference and no Control.
type RunCriteria struct {
	SearchConfig campaign.SearchConfig `json:"search_config"`
	HasLPIPS     bool                  `json:"has_lpips"`
	Build        campaign.Build        `json:"build"`
	// BaselineActivation holds the settings of the user's command.
	BaselineActivation campaign.Activation  `json:"baseline_activation"`
	Techniques         []campaign.Technique `json:"techniques"`
	// IsBase turns the quality limits off: a baseline that is not deterministic is reported, not rejected.
	IsBase    bool                `json:"is_base"`
	EarlyStop *EarlyStopThreshold `json:"early_stop"`

	IsHoldout bool             `json:"-"`
	Reference *evidence.Record `json:"-"`
	Control   *evidence.Record `json:"-"`
}

// NewRunCriteria returns the criteria for a candidate's runs, without EarlyStop, IsHoldout and the two records.
func NewRunCriteria(state campaign.State, candidate campaign.CandidateID) RunCriteria {
	config := state.LaunchConfig
	criteria := RunCriteria{
		SearchConfig: state.SearchConfig, HasLPIPS: config.Runtime.LPIPS, Build: state.GetCandidate(candidate).Build,
		IsBase: candidate == campaign.Base, BaselineActivation: config.GetActivation(),
	}
	for _, layer := range state.ListLayers(candidate) {
		criteria.Techniques = append(criteria.Techniques, layer.Technique)
	}
	return criteria
}

// GetReference returns Reference, or an empty record while the baseline itself runs.
func (c RunCriteria) GetReference() *evidence.Record { return cmp.Or(c.Reference, &evidence.Record{}) }

// genericRunGates apply to every kind of workload, at every moment of a run.
var genericRunGates = []func(RunCriteria, *evidence.Record) campaign.Findings{checkCompletion, checkSources, checkClocks, checkDevices}

// CheckRun applies genericRunGates and those of policy. The shim calls it after each step, and ends the run at the first finding.
func CheckRun(policy Policy, criteria RunCriteria, run *evidence.Record) (findings campaign.Findings) {
	for _, gate := range genericRunGates {
		findings.Join(gate(criteria, run))
	}
	findings.Join(policy.CheckRun(criteria, run))
	return findings
}

func checkCompletion(criteria RunCriteria, run *evidence.Record) (findings campaign.Findings) {
	cause := run.Failure
	if logged := runlog.FindFirstException(run.Log); cause != "" && logged != "" && !strings.Contains(cause, logged) {
		cause += ". The log says: " + logged
	}
	switch {
	case run.Failure == "" && run.Outcome == campaign.RunComplete && (run.PlannedCount == 0 || len(run.Scored) != run.PlannedCount):
		findings.Add(campaign.RunFailed, "the run holds %d of %d requests.", len(run.Scored), run.PlannedCount)
	case run.Failure == "":
	case run.Stage == evidence.Installing:
		findings.Add(campaign.InvalidDelivery, "its packages could not be installed: %s", run.Failure)
	case run.Stage == evidence.Resolving && (strings.HasPrefix(cause, "SystemExit") || strings.Contains(cause, "unexpected keyword argument")):
		findings.Add(campaign.InvalidDelivery, "SGLang refuses the activation: %s. Server flags go in server_args, and request values in sampling_params.", cause)
	default:
		findings.Add(campaign.RunFailed, "the run failed at the %s stage: %s. Read it with logs --run %s.%s",
			run.Stage, cause, run.Run, runlog.FormatTracebackTail(run.Log))
	}
	if leftovers := run.Access.LeftoverProcesses; len(leftovers) > len(criteria.GetReference().Access.LeftoverProcesses) && criteria.Reference != nil {
		findings.Add(campaign.RunFailed, "processes outlived the run and were killed (%s). They would slow other runs: end them at shutdown.", FormatList(leftovers))
	}
	return findings
}

func checkDevices(criteria RunCriteria, run *evidence.Record) (findings campaign.Findings) {
	if criteria.Reference == nil {
		return nil
	}
	for _, device := range Subtract(run.GPU.OtherDevices, criteria.Reference.GPU.OtherDevices) {
		findings.Add(campaign.WorkloadChanged, "the run also computed on %s, and the devices are frozen.", device)
	}
	isIdle := func(measurement evidence.Measurement) bool { return measurement.GPUIdle }
	if i := slices.IndexFunc(run.Scored, isIdle); i >= 0 && !slices.ContainsFunc(criteria.Reference.Scored, isIdle) {
		findings.Add(campaign.WorkloadChanged, "the GPU was idle for all of prompt %d, so its output was replayed or computed elsewhere.", i+1)
	}
	return findings
}

func checkSources(criteria RunCriteria, run *evidence.Record) (findings campaign.Findings) {
	access, baseline := run.Access, criteria.GetReference().Access
	if len(access.FromOtherSGLang) > 0 {
		findings.Add(campaign.WrongSource, "the run imported another SGLang than the tree under test (%s).", FormatList(access.FromOtherSGLang))
	}
	if run.Settings != nil && access.ImportedCount == 0 {
		findings.Add(campaign.WrongSource, "the run was not seen to import anything from the tree under test.")
	}
	if criteria.Reference == nil {
		return findings
	}
	if files := Subtract(access.ForeignFiles, slices.Concat(baseline.ForeignFiles, baseline.PersistedFiles)); len(files) > 0 {
		findings.Add(campaign.WrongSource, "the run read %s, which neither the patch nor an installed package carries. "+
			"Put it in the tree or declare it under packages or artifacts, and keep caches under envs.SGLANG_DIFFUSION_CACHE_ROOT.", FormatList(files))
	}
	if len(access.Bytecode) > 0 {
		findings.Add(campaign.WrongSource, "the run wrote bytecode that later runs would import (%s). Leave sys.dont_write_bytecode set.", FormatList(access.Bytecode))
	}
	persisted := slices.DeleteFunc(slices.Clone(access.PersistedFiles), func(file string) bool {
		return slices.ContainsFunc(baseline.PersistedFiles, func(expected string) bool { return path.Dir(expected) == path.Dir(file) })
	})
	if len(persisted) > 0 {
		findings.Add(campaign.WrongSource, "scored requests left %s behind, where a later run could read it. "+
			"Keep caches under envs.SGLANG_DIFFUSION_CACHE_ROOT.", FormatList(persisted))
	}
	return findings
}
