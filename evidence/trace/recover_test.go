package trace

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// layouts are formats of one event. Their operands are the category, name, start, duration and args.
var layouts = map[string]string{
	"one line": `{"ph":"X","cat":"%s","name":"%s","pid":0,"tid":7,"ts":%s,"dur":%s,"args":{%s}}`,
	"PyTorch": "\n  {\n    \"ph\": \"X\", \"cat\": \"%s\", \"name\": \"%s\", \"pid\": 0, \"tid\": 7,\n" +
		"    \"ts\": %s, \"dur\": %s,\n    \"args\": {\n      %s\n    }\n  }",
	"sorted keys": `{"args": {%[5]s}, "cat": "%[1]s", "dur": %[4]s, "name": "%[2]s", "ph": "X", "pid": 0, "tid": 7, "ts": %[3]s}`,
}

const traceHeader = `{"deviceProperties": [{"id": 0, "name": "H100"}, {"id": 1, "name": "H100"}], "traceEvents": [`

func readContent(t *testing.T, content string) (*Digest, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "trace.json")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return readPath(t, path)
}

func TestADefectCostsAtMostItsEvent(t *testing.T) {
	const repaired, skipped = "kept their names and times", "ts or dur is negative"
	for _, c := range []struct{ name, duration, args, expectedName, expectedNotice string }{
		{"a\x10\x02\nb", "5", `"correlation": 9`, "a???b", repaired},
		{`lib\model\`, "5", `"correlation": 9`, `lib\model\`, repaired},
		{`a"b`, "5", `"correlation": 9`, `a"b`, repaired},
		{`f["x"], "y" {`, "5", `"correlation": 9`, `f["x"], "y" {`, repaired},
		{"a\xf0\x9c", "5", `"correlation": 9`, "a?", "invalid UTF-8"},
		{`a\"b`, "5", `"GB/s": inf, "name": "other", "dur": 1, "correlation": 9`, `a"b`, repaired},
		{"a", "5", `"correlation": 9, "occupancy": -NaN`, "a", repaired},
		{"a", "5", `"correlation": 9, "grid": [1, "x`, "a", repaired},
		{"a", "-1", "", "", skipped},
		{"a", "inf", "", "", skipped},
	} {
		for layoutName, layout := range layouts {
			for index := range 4 {
				t.Run(fmt.Sprint(layoutName, c, index), func(t *testing.T) {
					events := []string{
						fmt.Sprintf(layout, "cpu_op", "aten::mul", "0", "9", ""), fmt.Sprintf(layout, "cuda_runtime", "launch", "1", "1", `"correlation": 9`),
						fmt.Sprintf(layout, "kernel", "gemm", "100", "300", ""),
					}
					defective := fmt.Sprintf(layout, "kernel", c.name, "10", c.duration, c.args)
					content := traceHeader + strings.Join(slices.Insert(events, index, defective), ",") + `], "traceName": "t"}`
					d, err := readContent(t, content)
					require.NoError(t, err)
					assert.Equal(t, "H100", d.Device)
					assert.Equal(t, 300.0, d.Kernels[0].Time)
					assert.Contains(t, d.Notices[0], c.expectedNotice)
					assert.Contains(t, d.Notices[0], fmt.Sprintf("(count: 1; at JSON byte %d)", strings.Index(content, strings.TrimSpace(defective))))
					assert.NotContains(t, strings.Join(d.Notices, "\n"), "truncated")
					if c.expectedName == "" {
						assert.Len(t, d.Kernels, 1)
						return
					}
					require.Len(t, d.Kernels, 2)
					assert.Equal(t, Kernel{Name: c.expectedName, Cost: Cost{1, 5, 5.0 / 305}, Class: Other, Operator: "aten::mul"}, d.Kernels[1])
				})
			}
		}
	}
}

func TestTruncationNeverGivesAPartialDuration(t *testing.T) {
	for name, layout := range layouts {
		kernel := fmt.Sprintf(layout, "kernel", "gemm", "10", "123", `"correlation": 1`)
		content := traceHeader + kernel + "," + kernel + `], "traceName": "t"}`
		for length := len(traceHeader + kernel); length < len(content); length++ {
			d, err := readContent(t, content[:length])
			require.NoError(t, err, content[:length])
			assert.Equal(t, 123*float64(d.KernelCount), d.KernelTime, content[:length])
			assert.NotEmpty(t, d.Notices, content[:length])
			if length <= len(traceHeader+kernel+","+kernel) {
				assert.Contains(t, d.Notices[0], fmt.Sprint("trace.json: the trace is truncated at JSON byte ", length), name)
			}
		}
	}
}

func TestTruncatedGzipKeepsTheDecompressedEvents(t *testing.T) {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err := writer.Write([]byte(traceHeader + strings.Repeat(event("kernel", "gemm", 7, 1, 2, "")+",", 100)))
	require.NoError(t, err)
	require.NoError(t, writer.Flush())
	d, err := readContent(t, compressed.String())
	require.NoError(t, err)
	assert.Equal(t, 100, d.KernelCount)
	assert.Contains(t, d.Notices[0], "truncated")
}

func TestInvalidMetadataCostsNoEvent(t *testing.T) {
	events := `"traceEvents": [` + strings.Join(block(0), ",") + `]`
	expected, err := readContent(t, "{"+events+"}")
	require.NoError(t, err)
	assert.Empty(t, expected.Notices)
	for _, content := range []string{`{"traceName": "C:\logs", ` + events + `}`, `{` + events + `, "traceName": "C:\logs"}`} {
		d, err := readContent(t, content)
		require.NoError(t, err)
		require.Len(t, d.Notices, 1)
		assert.Contains(t, d.Notices[0], "invalid JSON outside the events")
		d.Notices = nil
		assert.Equal(t, expected, d)
	}
}

func TestManyDefectsGiveOneNotice(t *testing.T) {
	unclosed := `{"ph":"X","args":{"list":[1,`
	d, err := readContent(t, "["+strings.Repeat(unclosed, 50_000)+event("kernel", "gemm", 7, 1, 2, "")+"]")
	require.NoError(t, err)
	assert.Equal(t, 1, d.KernelCount)
	assert.Equal(t, []string{"trace.json: skipped events that are incomplete or not valid JSON (count: 50000; at JSON byte 1, 29, 57, ...)"}, d.Notices)
}

func TestInputWithoutEventBoundariesIsSkipped(t *testing.T) {
	kernel := event("kernel", "gemm", 7, 1, 2, "")
	d, err := readContent(t, "["+kernel+strings.Repeat("\x00", 2*maxSegmentBytes+1)+kernel+"]")
	require.NoError(t, err)
	assert.Equal(t, 2, d.KernelCount)
}

// FuzzRecovery checks that no text between two events costs either of them, whatever the size of each read.
func FuzzRecovery(f *testing.F) {
	for _, layout := range layouts {
		f.Add(fmt.Sprintf(layout, "kernel", `a"b\`, "1", "2", `"correlation": 1, "GB/s": inf`))
		f.Add(fmt.Sprintf(layout, "cpu_op", "aten::mm", "1", "2", `"Input Dims": [[2,3],[3,4]], "x": NaN`))
	}
	f.Fuzz(func(t *testing.T, text string) {
		content := "[" + event("kernel", "first", 7, 1, 2, "") + "," + text + "," + event("kernel", "last", 7, 5, 2, "") + "]"
		file, err := recoverTimeline(strings.NewReader(content), 0)
		require.NoError(t, err)
		require.Contains(t, file.names, "first")
		require.Contains(t, file.names, "last")
		bytewise, err := recoverTimeline(iotest.OneByteReader(strings.NewReader(content)), 0)
		require.NoError(t, err)
		require.Equal(t, file, bytewise)
		sums := newTally(ByKernel)
		sums.add(file)
		require.GreaterOrEqual(t, sums.buildDigest().KernelCount, 2)
	})
}
