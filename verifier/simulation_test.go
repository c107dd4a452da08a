package verifier_test

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat/distuv"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/verifier"
	"sgl-diffusion-engine/verifier/diffusion"
)

func acceptsOneOfTwenty(getKey func(try int) string) func(*simulatedCampaign) bool {
	return func(w *simulatedCampaign) bool {
		for try := range 20 {
			if w.submit(getKey(try), 1).Outcome.IsPassing() {
				return true
			}
		}
		return false
	}
}

// submitAtRandomMoment lets the machine run on for a while, and then submits the campaign's first candidate.
func (w *simulatedCampaign) submitAtRandomMoment(gain float64) campaign.Verdict {
	w.now += w.random.IntN(20 * runLength)
	return w.submit("gain", gain)
}

func findsGain(gain float64) func(*simulatedCampaign) bool {
	return func(w *simulatedCampaign) bool { return w.submitAtRandomMoment(gain).Outcome.IsPassing() }
}

// coversTruth accepts layers until the stack has layerCount, and checks the interval of the last. A verdict without one counts as a miss.
func coversTruth(gain float64, layerCount int) func(*simulatedCampaign) bool {
	return func(w *simulatedCampaign) bool {
		verdict, speed := w.submitAtRandomMoment(gain), gain
		for layer := 1; layer < layerCount; layer++ {
			speed = gain * w.speeds[w.state.GetCandidate(w.state.Top).Build.Key]
			verdict = w.submit(fmt.Sprint(layer), speed)
		}
		return verdict.SpeedupLow <= speed && speed <= verdict.SpeedupHigh
	}
}

// reachesTarget asks for the final verification again for as long as that is allowed, up to five times.
func reachesTarget(speed float64) func(*simulatedCampaign) bool {
	return func(w *simulatedCampaign) bool {
		w.submitAtRandomMoment(speed)
		for try := 0; try < 5 && w.state.NeedsFinalVerification(); try++ {
			w.apply(campaign.VerificationRequested{})
			w.runFinalVerification()
		}
		return w.state.Phase == campaign.TargetReached
	}
}

type errorRateRow struct {
	name             string
	noise            float64
	isCluster        bool
	happens          func(*simulatedCampaign) bool
	minRate, maxRate float64
}

func listErrorRateRows() []errorRateRow {
	noOps := acceptsOneOfTwenty(func(try int) string { return fmt.Sprint(try) })
	return []errorRateRow{
		{"One of 20 no-ops is accepted", 0.003, false, noOps, 0, 0.01},
		{"One of 20 no-ops is accepted", 0.02, false, noOps, 0, 0.01},
		{"One of 20 no-ops is accepted", 0, false, noOps, 0, 0.01},
		{"One of 20 no-ops is accepted, on a cluster", 0.02, true, noOps, 0, 0.01},
		{"One no-op, measured 20 times, is accepted", 0.02, false, acceptsOneOfTwenty(func(int) string { return "no-op" }), 0, 0.01},
		{"A true 2% gain is found", 0.003, false, findsGain(1.02), 0.95, 1},
		{"A true 10% gain is found", 0.02, false, findsGain(1.1), 0.95, 1},
		{"A true 10% gain is found, on a cluster", 0.02, true, findsGain(1.1), 0.95, 1},
		{"A true 1.9x is found", 0, false, findsGain(1.9), 0.9, 1},
		{"The interval covers a true 2% gain", 0.003, false, coversTruth(1.02, 1), 0.95, 1},
		{"The interval covers a true 10% gain", 0.02, false, coversTruth(1.1, 1), 0.95, 1},
		{"The interval covers a stack of three 20% gains", 0.02, false, coversTruth(1.2, 3), 0.95, 1},
		{"The interval covers a true 1.9x", 0, false, coversTruth(1.9, 1), 0.95, 1},
		{"`TARGET_REACHED` for a stack 1% short", 0.02, false, reachesTarget(1.98), 0, 0.01},
		{"`TARGET_REACHED` for a stack 15% over", 0.02, false, reachesTarget(2.3), 0.95, 1},
	}
}

// timingPolicy leaves out the gates on settings and outputs, which take most of a simulated campaign's time.
type timingPolicy struct{ diffusion.Policy }

func (timingPolicy) IsApproximate(verifier.RunCriteria) bool { return false }

func (timingPolicy) CheckChange(verifier.Proposal) campaign.Findings { return nil }

func (timingPolicy) CheckRun(verifier.RunCriteria, *evidence.Record) campaign.Findings { return nil }

func (timingPolicy) CheckEngagement(verifier.RunCriteria, *evidence.Record) campaign.Findings {
	return nil
}

func (timingPolicy) CheckEffect(verifier.Proposal, *evidence.Record, *evidence.Record) campaign.Findings {
	return nil
}

func (timingPolicy) GradeQuality(verifier.RunCriteria, *evidence.Record) (verifier.QualityReport, campaign.Findings) {
	return verifier.QualityReport{Class: campaign.Exact}, nil
}

// measureRate returns in how many seeded campaigns the row's event happens, and their mean number of runs after the control.
func measureRate(t *testing.T, m machine, row errorRateRow, campaignCount int) (eventCount, runCount float64) {
	m.noise, m.isCluster, m.isUnsteady = row.noise, row.isCluster, row.noise > 0
	var events, runs atomic.Int64
	var group sync.WaitGroup
	slots := make(chan struct{}, runtime.GOMAXPROCS(0))
	for seed := range uint64(campaignCount) {
		slots <- struct{}{}
		group.Go(func() {
			defer func() { <-slots }()
			w := newSimulatedCampaign(t, m, seed, 2)
			w.policy = timingPolicy{}
			if row.happens(w) {
				events.Add(1)
			}
			runs.Add(int64(len(w.state.Runs) - 2))
		})
	}
	group.Wait()
	return float64(events.Load()), float64(runs.Load()) / float64(campaignCount)
}

// formatErrorRates returns the rows of the table in docs/statistics.md, and calls checkCount for each of its cells.
func formatErrorRates(t *testing.T, m machine, campaignCount int, checkCount func(row errorRateRow, eventCount float64) bool) string {
	defer debug.SetGCPercent(debug.SetGCPercent(800)) // it makes much garbage and keeps little
	var table strings.Builder
	for _, row := range listErrorRateRows() {
		noise := fmt.Sprintf("%g%%", 100*row.noise)
		if row.noise == 0 && m.recording == nil {
			continue
		} else if row.noise == 0 {
			noise = "as recorded"
		}
		fmt.Fprintf(&table, "| %s | %s |", row.name, noise)
		for _, m.interleaves = range []bool{false, true} {
			eventCount, runCount := measureRate(t, m, row, campaignCount)
			assert.True(t, checkCount(row, eventCount), "%s at noise %s, interleaved %t: %g of %d", row.name, noise, m.interleaves, eventCount, campaignCount)
			fmt.Fprintf(&table, " %.1f%% in %.1f runs |", 100*eventCount/float64(campaignCount), runCount)
		}
		table.WriteString("\n")
	}
	return table.String()
}

// The sample is too small to show a rate of 1%, so it fails if a rate within the row's bounds would hardly give its count.
func TestErrorRatesOfASmallSample(t *testing.T) {
	const campaignCount, minProbability = 60, 0.01
	formatErrorRates(t, machine{recording: loadRecording(t, "report")}, campaignCount, func(row errorRateRow, eventCount float64) bool {
		if row.minRate > 0 {
			return distuv.Binomial{N: campaignCount, P: row.minRate}.CDF(eventCount) >= minProbability
		}
		return distuv.Binomial{N: campaignCount, P: row.maxRate}.Survival(eventCount-1) >= minProbability
	})
}

// The rules' constants are chosen on every machine but "report".
func TestErrorRates(t *testing.T) {
	const campaignCount = 500
	name := os.Getenv("SGL_SIMULATION")
	if name == "" {
		t.Skip("it takes minutes; set SGL_SIMULATION to normal, outliers, tuning-1, tuning-2 or report")
	}
	m := machine{hasOutliers: name == "outliers"}
	if name != "normal" && name != "outliers" {
		m.recording = loadRecording(t, name)
	}
	table := formatErrorRates(t, m, campaignCount, func(row errorRateRow, eventCount float64) bool {
		return eventCount >= row.minRate*campaignCount && eventCount <= row.maxRate*campaignCount
	})
	t.Log("\n" + table)
	if name == "report" {
		docs, err := os.ReadFile("../docs/statistics.md")
		require.NoError(t, err)
		assert.True(t, strings.Contains(string(docs), table), "docs/statistics.md must hold this table")
	}
}
