package verifier_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/verifier"
	"sgl-diffusion-engine/verifier/diffusion"
	"sgl-diffusion-engine/verifier/stats"
)

// simulatedCampaign is a campaign in memory. Its runs are made up, and every decision is the real verifier's.
type simulatedCampaign struct {
	*timeline
	t       *testing.T
	state   campaign.State
	policy  verifier.Policy
	records map[string]*evidence.Record
	speeds  map[string]float64 // by build key
	// promptSpeeds multiply the speed of every candidate on each benchmark prompt.
	promptSpeeds []float64
	// tamper may change the evidence of a candidate's run before it is sealed.
	tamper func(*evidence.Record)
}

const frames = 4

func repeatPerFrame(value float64) []float64 { return slices.Repeat([]float64{value}, frames) }

func newSimulatedCampaign(t *testing.T, m machine, seed uint64, target campaign.Target) *simulatedCampaign {
	w := &simulatedCampaign{
		timeline: newTimeline(m, seed), t: t, policy: diffusion.Policy{},
		records: map[string]*evidence.Record{}, speeds: map[string]float64{campaign.BaseKey: 1},
	}
	searchConfig := campaign.NewDefaultSearchConfig()
	searchConfig.Target, searchConfig.Budget.MaxConsecutiveFailures = target, 100
	request := campaign.Params{"num_frames": campaign.JSON(frames), "width": campaign.JSON(64), "height": campaign.JSON(48)}
	w.apply(campaign.Launched{SearchConfig: searchConfig, LaunchConfig: campaign.LaunchConfig{
		Runtime: campaign.Runtime{LPIPS: true}, Workload: campaign.Workload{
			Requests:  slices.Repeat([]campaign.Params{request}, campaign.PromptCount),
			Scenarios: []campaign.Scenario{campaign.NewSingleScenario(campaign.PromptCount)},
		},
	}})
	w.runBlock(campaign.RunPlan{Purpose: campaign.BaselineRun})
	w.runBlock(campaign.RunPlan{Purpose: campaign.ControlRun})
	w.apply(campaign.Baselined{})
	w.apply(campaign.Profiled{Run: "none", Key: campaign.BaseKey})
	return w
}

func (w *simulatedCampaign) ReadRecord(run, _ string) (*evidence.Record, error) {
	return w.records[run], nil
}

func (*simulatedCampaign) ReadChange(campaign.Candidate) (*evidence.Change, error) {
	return &evidence.Change{CampaignDir: "/campaign", Edits: []evidence.Edit{{Path: "python/sglang/model.py"}}}, nil
}

func (w *simulatedCampaign) apply(event campaign.Event) {
	var err error
	if w.state, err = campaign.Apply(w.state, event, time.Time{}); err != nil {
		w.t.Fatal(err)
	}
}

// setDistance makes an output lie at a distance from the baseline's.
func setDistance(measurement *evidence.Measurement, ssim, psnr, lpips float64) {
	measurement.Clip.Pixels += " moved"
	measurement.Distance = &evidence.Distance{SSIM: repeatPerFrame(ssim), PSNR: repeatPerFrame(psnr), LPIPS: repeatPerFrame(lpips)}
}

// submit puts up a build that is truly speed times as fast as the baseline. Builds with one key differ in a comment.
func (w *simulatedCampaign) submit(key string, speed float64) campaign.Verdict {
	id := w.state.GetNextCandidateID()
	w.speeds[key] = speed
	w.apply(campaign.Claimed{Technique: campaign.Kernel, Parent: w.state.Top})
	w.apply(campaign.Proposed{Candidate: campaign.Candidate{
		ID: id, Technique: campaign.Kernel, Parent: w.state.Top, Submitted: true, Build: campaign.Build{Key: key, Tree: fmt.Sprint(id)},
	}})
	verdict := w.runUntilVerdict(func() (verifier.EvaluationResult, error) { return w.getVerifier().EvaluateCandidate(w.state, id) })
	w.apply(campaign.Judged{Candidate: id, Verdict: verdict})
	w.runFinalVerification()
	return verdict
}

func (w *simulatedCampaign) runFinalVerification() {
	for w.state.Phase == campaign.FinalVerifying {
		w.apply(campaign.FinalVerificationOpened{})
		w.apply(campaign.FinalVerificationJudged{Verdict: w.runUntilVerdict(func() (verifier.EvaluationResult, error) { return w.getVerifier().EvaluateFinalVerification(w.state) })})
	}
}

func (w *simulatedCampaign) getVerifier() verifier.Verifier {
	return verifier.Verifier{Policy: w.policy, Evidence: w}
}

// runUntilVerdict simulates the blocks that evaluate requires, until it gives a verdict.
func (w *simulatedCampaign) runUntilVerdict(evaluate func() (verifier.EvaluationResult, error)) campaign.Verdict {
	for range 60 {
		result, err := evaluate()
		require.NoError(w.t, err)
		if result.RequiredBlock == nil {
			return result.Verdict
		}
		w.runBlock(result.RequiredBlock.Plans...)
	}
	w.t.Fatal("the verifier requires more than 60 blocks")
	return campaign.Verdict{}
}

// simulatedRun is one process of a block.
type simulatedRun struct {
	campaign.Run
	criteria verifier.RunCriteria
	record   *evidence.Record
	slowdown float64
	seconds  []float64
}

// runBlock sends the requests of one block in the order in which the shim does.
func (w *simulatedCampaign) runBlock(plans ...campaign.RunPlan) {
	w.apply(campaign.BlockStarted{Plans: plans})
	node, nodeSlowdown, sampling := "", 0.0, plans[0].Sampling
	if w.isCluster {
		node, nodeSlowdown = fmt.Sprint(len(w.state.Runs)), 0.4*w.random.Float64()-0.2
	}
	var runs []*simulatedRun
	for _, run := range w.state.ListRuns(campaign.Run.IsActive) {
		runs = append(runs, &simulatedRun{Run: run, criteria: verifier.RunCriteria{EarlyStop: w.getVerifier().ComputeEarlyStop(w.state, run)}, record: &evidence.Record{
			Run: run.ID, Node: node, Outcome: campaign.RunComplete, Stage: evidence.Finished, IsInterleaved: w.interleaves && len(plans) > 1,
			PlannedCount: cmp.Or(sampling.RequestCount, campaign.PromptCount),
		}})
	}
	first, second := runs[0], runs[len(runs)-1]
	minCount := first.record.PlannedCount
	count := minCount + sampling.ExtraCount
	if first.record.IsInterleaved {
		first.slowdown, second.slowdown = nodeSlowdown+w.startProcess(), nodeSlowdown+w.startProcess()
		for position := 0; position < count && (position < minCount || !verifier.HasEnoughPairs(stats.NewPairs(first.seconds, second.seconds))); position++ {
			if position%2 == 0 || first.PromptSet != campaign.BenchmarkPrompts {
				w.sendRequest(first)
				w.sendRequest(second)
			} else {
				w.sendRequest(second)
				w.sendRequest(first)
				count = w.applyEarlyStop(first, second.seconds, count)
			}
		}
	}
	for _, run := range runs {
		if !run.record.IsInterleaved {
			for run.slowdown = nodeSlowdown + w.startProcess(); len(run.seconds) < count; {
				w.sendRequest(run)
				count = w.applyEarlyStop(run, nil, count)
			}
		}
		w.sealRun(run)
	}
}

func (w *simulatedCampaign) applyEarlyStop(run *simulatedRun, parentSeconds []float64, count int) (newCount int) {
	if w.tamper != nil || !run.criteria.ShouldStopEarly(run.record, parentSeconds) {
		return count
	}
	run.record.Outcome, run.record.Stage = campaign.RunStoppedEarly, evidence.Scoring
	return len(run.seconds)
}

func (w *simulatedCampaign) sendRequest(run *simulatedRun) {
	position := len(run.seconds)
	seconds := float64(100+position%campaign.PromptCount) * math.Exp(run.slowdown+w.serveRequest()) / w.speeds[run.Key]
	if run.Candidate != campaign.Base && w.promptSpeeds != nil {
		seconds /= w.promptSpeeds[position%campaign.PromptCount]
	}
	run.seconds = append(run.seconds, seconds)
	if position >= campaign.PromptCount && run.PromptSet == campaign.BenchmarkPrompts {
		run.record.Extras = append(run.record.Extras, evidence.Measurement{Seconds: seconds, Steps: 20})
		return
	}
	measurement := evidence.Measurement{
		Seconds: seconds, EngineSeconds: new(seconds - 0.03), Steps: 20,
		Clip:     &evidence.Clip{Width: 64, Height: 48, Frames: frames, Pixels: fmt.Sprint(position), Contrast: repeatPerFrame(40), Motion: repeatPerFrame(5), Sharpness: repeatPerFrame(3)},
		Distance: &evidence.Distance{SSIM: repeatPerFrame(1), PSNR: repeatPerFrame(evidence.PerfectPSNR), LPIPS: repeatPerFrame(0)},
	}
	if run.Purpose == campaign.ControlRun {
		setDistance(&measurement, 0.9, 26, 0.1)
	}
	run.record.Scored = append(run.record.Scored, measurement)
}

func (w *simulatedCampaign) sealRun(run *simulatedRun) {
	record := run.record
	record.WallSeconds = floats.Sum(run.seconds) + float64(w.getStartupLength())*stats.Mean(run.seconds)
	if record.Outcome == campaign.RunComplete {
		record.PlannedCount = len(record.Scored)
	}
	if run.IsCandidateUnderTest() && w.tamper != nil {
		w.tamper(record)
	}
	w.records[run.ID] = record
	w.apply(campaign.RunSealed{Run: run.ID, Result: record.GetResult("digest")})
}
