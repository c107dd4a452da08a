package campaign

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func decodeEvent(t *testing.T, kind, data string) Event {
	t.Helper()
	event, err := DecodeEvent(kind, []byte(data))
	require.NoError(t, err)
	return event
}

func TestAFormatOneWorkloadGainsItsKindScenarioAndTraits(t *testing.T) {
	const request = `{"num_frames": 1, "num_inference_steps": 8, "guidance_scale": 4, "image_path": "cat.png"}`
	launched := decodeEvent(t, "launched", `{"charter": {"workload": {"requests": [`+request+`,`+request+`]}}}`)
	workload := applyEvents(t, State{}, launched).LaunchConfig.Workload
	assert.Equal(t, DiffusionKind, workload.Kind)
	assert.Equal(t, []Scenario{{RequestIndexes: []int{0, 1}, Weight: 1}}, workload.Scenarios)
	assert.Equal(t, Objective{Metric: "latency"}, workload.Objective)
	assert.Equal(t, ModelTraits{Modality: ImageToImage, UsesCFG: true, ShortStepCount: 3}, workload.Traits)
}

func TestFormatOnePairsBecomeBlocks(t *testing.T) {
	state := buildStack(t, Cache)
	firstIndex := len(state.Runs)
	for _, plan := range []string{
		`{"purpose": "candidate", "candidate": 1}`,
		`{"purpose": "reference", "pair": "p"}`, `{"purpose": "candidate", "candidate": 1, "pair": "p"}`,
		`{"purpose": "candidate", "candidate": 1, "pair": "p"}`, `{"purpose": "reference", "pair": "p"}`,
		`{"purpose": "reference", "pair": "p"}`,
		`{"purpose": "clean_room", "attempt": 1}`, `{"purpose": "clean_room", "candidate": 1, "attempt": 1}`,
	} {
		state = applyEvents(t, state, decodeEvent(t, "run_started", plan))
		state = applyEvents(t, state, RunSealed{getLastRunID(state), RunResult{Outcome: RunComplete}})
	}
	var blockSizes []int
	for _, run := range state.Runs[firstIndex:] {
		blockSizes = append(blockSizes, len(state.ListBlockRuns(run.Block)))
	}
	assert.Equal(t, []int{1, 2, 2, 2, 2, 1, 2, 2}, blockSizes)
}
