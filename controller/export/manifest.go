package export

import (
	"slices"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/catalog"
	"sgl-diffusion-engine/controller/engine"
	"sgl-diffusion-engine/evidence/archive"
	"sgl-diffusion-engine/progress"
)

const producer = "sgl-diffusion-engine"

// Manifest says what a patch applies to, how it is switched on and what was measured.
type Manifest struct {
	SchemaVersion              int    `json:"schema_version"`
	Producer                   string `json:"producer"`
	HasPassedFinalVerification bool   `json:"passed_clean_room"`
	Summary                    string `json:"summary"`

	BaseCommit string              `json:"base_commit"`
	Tree       string              `json:"tree"` // that the patch gives
	Activation campaign.Activation `json:"activation"`
	// IsOnByDefault reports whether Activation is empty.
	IsOnByDefault bool                      `json:"on_by_default"`
	Packages      []string                  `json:"packages"`
	Artifacts     []campaign.SealedArtifact `json:"artifacts"`
	// InstalledSinceLaunch lists packages that entered the baseline's own environment during the campaign.
	InstalledSinceLaunch []string `json:"installed_since_launch"`
	// Command lacks only the requests and the output directory, which each of Commands adds.
	Command     string              `json:"command"`
	Commands    []string            `json:"commands"`
	Invocations [][]engine.Argument `json:"-"`

	Status       campaign.Status       `json:"status"`
	Machine      string                `json:"machine"`
	Platform     string                `json:"platform"`
	Workload     campaign.Params       `json:"workload"`
	SearchConfig campaign.SearchConfig `json:"terms"`
	Amendments   []campaign.Amended    `json:"amendments"`
	Results      Results               `json:"results"`
	// NeverTried lists the catalog's methods that apply to this campaign and have no run.
	NeverTried  []string              `json:"never_tried"`
	Certificate *campaign.Certificate `json:"certificate,omitempty"`
}

// Results are the stack's figures, with the verdicts that they come from.
type Results struct {
	progress.Stack
	BenchmarkVerdict *campaign.Verdict `json:"five_prompts"`
	FinalVerdict     *campaign.Verdict `json:"clean_room"`
}

func buildManifest(archive archive.Archive, state campaign.State, reproduction engine.Reproduction) (Manifest, error) {
	build, config, stack := state.GetCandidate(state.Top).Build, state.LaunchConfig, progress.BuildStack(state)
	manifest := Manifest{
		SchemaVersion: campaign.SchemaVersion, Producer: producer, HasPassedFinalVerification: stack.HasPassedFinalVerification, Summary: progress.FormatSummary(state),
		BaseCommit: config.Commit, Tree: build.Tree, Activation: build.Activation, Packages: build.Packages, Artifacts: build.Artifacts,
		IsOnByDefault: !progress.HasSettings(build.Activation),
		Command:       reproduction.Command, Commands: reproduction.ListCommands(), Invocations: reproduction.Invocations,
		Status: state.GetStatus(), Machine: config.Machine, Platform: config.Runtime.Platform, Workload: state.DescribeWorkload(),
		SearchConfig: state.SearchConfig, Amendments: append([]campaign.Amended{}, state.Amendments...),
		Results: Results{stack, state.GetVerdict(state.Top), state.GetFinalVerdict()}, Certificate: state.Certificate,
	}
	if state.Baseline != nil {
		manifest.NeverTried = catalog.RankMethods(state).ListUntried()
	}
	var err error
	manifest.InstalledSinceLaunch, err = listPackagesInstalledSinceLaunch(archive, state)
	return manifest, err
}

func listPackagesInstalledSinceLaunch(archive archive.Archive, state campaign.State) ([]string, error) {
	var environments [][]string
	for _, run := range state.Runs {
		if run.Purpose == campaign.BaselineRun && run.HasOutcome(campaign.RunComplete) {
			record, err := archive.ReadRecord(run.ID, run.Result.Digest)
			if err != nil {
				return nil, err
			}
			environments = append(environments, record.Packages)
		}
	}
	newest := append([]string{}, environments[len(environments)-1]...)
	return slices.DeleteFunc(newest, func(pin string) bool { return slices.Contains(environments[0], pin) }), nil
}
