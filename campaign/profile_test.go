package campaign

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheWaitForQueuedKernelsMovesFromDecodingToDenoising(t *testing.T) {
	timed := map[string]float64{"TextEncodingStage": 1, "DenoisingStage": 10, "DecodingStage": 6}
	profile := Profile{SynchronizedSeconds: map[string]float64{"TextEncodingStage": 0.5, "DenoisingStage": 3, "DecodingStage": 2}}
	assert.Equal(t, map[string]float64{"TextEncodingStage": 1, "DenoisingStage": 14, "DecodingStage": 2}, profile.CorrectStageTimes(timed))
	assert.Equal(t, 6.0, Profile{}.CorrectStageTimes(timed)["DecodingStage"])
}
