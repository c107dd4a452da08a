package runlog

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const failedLog = `[01-02 03:04:05] loading
Traceback (most recent call last):
  File "/checkout/python/sglang/model.py", line 3, in forward
    y = scale(x)
        ^^^^^^^^
  File "/venv/torch/ops.py", line 9, in scale
ValueError: bad shape
RuntimeError: worker exited
`

func TestFindFirstExceptionNamesTheLastSGLangFrame(t *testing.T) {
	assert.Equal(t, `ValueError: bad shape (last in "python/sglang/model.py", line 3, in forward)`, FindFirstException(failedLog))
	assert.Empty(t, FindFirstException("0 errors\n"))
}

func TestFormatTracebackTailEndsAtTheFirstException(t *testing.T) {
	assert.Equal(t, `
    File "/checkout/python/sglang/model.py", line 3, in forward
    y = scale(x)
    File "/venv/torch/ops.py", line 9, in scale
    ValueError: bad shape`, FormatTracebackTail(failedLog))
	assert.Empty(t, FormatTracebackTail("ValueError: no traceback\n"))
}

func TestLinesLoseDecorationAndAreTruncated(t *testing.T) {
	assert.Equal(t, "50%\ndone", GetLastLines("first\n10%\r50%\r\n[01-02 03:04:05] \x1b[32mdone\x1b[0m\n", 2))
	assert.Equal(t, strings.Repeat("竹", 400), FormatLine(strings.Repeat("竹", 401)))
}

func TestFindMarkedLinesSkipsTheBaselinesMarkers(t *testing.T) {
	const log = "cache disabled\nstep 1\ruses fallback A\nuses fallback B\n"
	assert.Equal(t, []string{"uses fallback A"}, FindMarkedLines(log, "graphs disabled", []string{"disabled", "fallback", "absent"}))
}

func TestInfrastructureFailuresAreDistinguishedFromCrashes(t *testing.T) {
	assert.Equal(t, "OSError: No space left on device", FindInfrastructureError("saving\nOSError: No space left on device\n"))
	assert.Empty(t, FindInfrastructureError(failedLog))
	for failure, expected := range map[string]bool{
		"signal: killed": true, "exited with code -15": true, "exit code -11": false, "signal: segmentation fault": false,
	} {
		assert.Equal(t, expected, WasKilled(failure), failure)
	}
}
