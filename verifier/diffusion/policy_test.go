package diffusion

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/verifier"
)

func listCodes(findings campaign.Findings) (codes []campaign.Code) {
	for _, finding := range findings {
		codes = append(codes, finding.Code)
	}
	return codes
}

// newProposal returns the first candidate of a campaign with default limits, which makes edit.
func newProposal(edit evidence.Edit, activation campaign.Activation) verifier.Proposal {
	candidate := campaign.Candidate{ID: 1, Technique: campaign.Kernel, Delivery: campaign.Delivery{Activation: activation}, Build: campaign.Build{Activation: activation}}
	state := campaign.State{SearchConfig: campaign.NewDefaultSearchConfig(), Candidates: []campaign.Candidate{candidate}}
	state.LaunchConfig.Workload.Requests = []campaign.Params{{}}
	return verifier.Proposal{State: state, Candidate: candidate, Change: &evidence.Change{Edits: []evidence.Edit{edit}}}
}

func TestChangeGates(t *testing.T) {
	model, timer := evidence.Edit{Path: runtimeDir + "models/dits/flux.py"}, evidence.Edit{Path: runtimeDir + "utils/perf_logger.py"}
	assert.Empty(t, Policy{}.CheckChange(newProposal(model, campaign.Activation{})))
	assert.Equal(t, []campaign.Code{campaign.ProtectedPath}, listCodes(Policy{}.CheckChange(newProposal(timer, campaign.Activation{}))))

	otherSeed := campaign.Activation{SamplingParams: campaign.Params{"seed": campaign.JSON(1)}}
	assert.Equal(t, []campaign.Code{campaign.WorkloadChanged}, listCodes(Policy{}.CheckChange(newProposal(model, otherSeed))))
}

func TestRunGates(t *testing.T) {
	newRecord := func(stepCount int, seed string) *evidence.Record {
		clip := &evidence.Clip{Frames: 1, Contrast: []float64{40}, Motion: []float64{0}, Sharpness: []float64{3}}
		return &evidence.Record{
			Settings: campaign.Params{"sampling.seed": []byte(seed)}, PlannedCount: 1, Scored: []evidence.Measurement{{Steps: stepCount, Clip: clip}},
		}
	}
	criteria := verifier.RunCriteria{Reference: newRecord(20, "42")}
	assert.Empty(t, Policy{}.CheckRun(criteria, newRecord(20, "42")))
	assert.Empty(t, Policy{}.CheckRun(verifier.RunCriteria{}, &evidence.Record{}), "the baseline's run, before its first step")
	assert.Contains(t, Policy{}.CheckRun(criteria, newRecord(19, "42")).String(), "ran 19 denoising steps, and the baseline ran 20")
	assert.Contains(t, Policy{}.CheckRun(criteria, newRecord(20, "7")).String(), "sampling.seed is 7, and the workload froze 42")
}

func TestASwitchThatStayedOffIsReportedWithTheLogsReason(t *testing.T) {
	criteria := verifier.RunCriteria{Reference: &evidence.Record{}}
	criteria.Build.Activation.SamplingParams = campaign.Params{"enable_cache_dit": campaign.JSON(true)}
	const reason = "FluxTransformer is not officially supported by cache-dit"
	findings := Policy{}.CheckEngagement(criteria, &evidence.Record{Log: "[01-05 18:03:08] " + reason + "\n"})
	assert.Equal(t, []campaign.Code{campaign.NotEngaged}, listCodes(findings))
	assert.Contains(t, findings.String(), "The log says: "+reason)
	assert.Empty(t, Policy{}.CheckEngagement(criteria, &evidence.Record{Log: "Enabling cache-dit on transformer"}))
}
