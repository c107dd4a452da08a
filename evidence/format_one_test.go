package evidence

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
)

func TestAFormatOneRunOnOtherDevicesIsScaledByItsColocatedBaseline(t *testing.T) {
	var record Record
	require.NoError(t, json.Unmarshal([]byte(`{"node": "n2", "scored": [{"seconds": 4, "steps": 5}, {"seconds": 6, "steps": 5}],
		"beside": {"here": {"seconds": [2, 6, 30], "steps": 7}, "baseline_seconds": [2, 3, 3]}}`), &record))
	assert.Equal(t, campaign.RunResult{Seconds: []float64{2, 3}, Steps: 17, DeviceSlowdownRatio: 2}, record.GetFormatOneResult(""))
	assert.Equal(t, campaign.RunResult{Seconds: []float64{4, 6}, Steps: 10, Allocation: "n2:"}, record.GetResult(""))
}
