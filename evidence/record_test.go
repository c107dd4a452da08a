package evidence

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"sgl-diffusion-engine/campaign"
)

func TestGetResultTimesScoredRequestsAndCountsAllSteps(t *testing.T) {
	record := Record{
		Outcome: campaign.RunComplete, WallSeconds: 30, Devices: []string{"A", "B"},
		Warmups: []Measurement{{Seconds: 9, Steps: 3}}, Scored: []Measurement{{Seconds: 1, Steps: 10}, {Seconds: 2, Steps: 10}},
	}
	expected := campaign.RunResult{Digest: "d", Outcome: campaign.RunComplete, WallSeconds: 30, Seconds: []float64{1, 2}, Steps: 23}
	assert.Equal(t, expected, record.GetResult("d"))
	record.Node, expected.Allocation = "node1", "node1:A,B"
	assert.Equal(t, expected, record.GetResult("d"))
}

func TestListScoredOutputsNumbersOnlyMultipleOutputs(t *testing.T) {
	record := Record{Scored: []Measurement{{Output: Output{File: "a"}}, {Output: Output{File: "b"}, MoreOutputs: []Output{{File: "c"}}}}}
	var names []string
	for _, output := range record.ListScoredOutputs() {
		names = append(names, output.File+": "+output.Name)
		output.Sheet = "written"
	}
	assert.Equal(t, []string{"a: prompt 1", "b: prompt 2, output 1", "c: prompt 2, output 2"}, names)
	assert.Equal(t, "written", record.Scored[1].MoreOutputs[0].Sheet, "the outputs point into the record")
}

func TestFindDisturbanceIgnoresThePowerCapAndTheBaselinesThrottling(t *testing.T) {
	makeReport := func(throttles ...string) *GPUReport { return &GPUReport{Devices: []GPUUsage{{Throttles: throttles}}} }
	throttled := makeReport("thermal slowdown")
	assert.Empty(t, makeReport(PowerCap).FindDisturbance(makeReport()))
	assert.Empty(t, throttled.FindDisturbance(throttled))
	assert.Empty(t, throttled.FindDisturbance(nil))
	assert.Contains(t, throttled.FindDisturbance(makeReport(PowerCap)), "throttled (thermal slowdown)")
	assert.Equal(t, "process 7", GPUReport{OtherUser: "process 7"}.FindDisturbance(nil))
}

func TestClipDistances(t *testing.T) {
	clip := Clip{Sketch: []byte{0, 255}}
	assert.InDelta(t, 7.5, clip.ComputeSketchDistance(Clip{Sketch: []byte{10, 250}}), 0)
	assert.Zero(t, clip.ComputeSketchDistance(Clip{}))
	assert.Equal(t, 1, Distance{SSIM: []float64{0.9, 0.5, 0.7}}.FindWorstFrame())
}
