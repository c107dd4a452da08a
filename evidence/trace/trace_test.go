package trace

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func event(cat, name string, lane any, start, length float64, args string) string {
	return fmt.Sprintf(`{"args":{%s},"ph":"X","cat":%q,"name":%q,"pid":0,"tid":%#v,"ts":%.3f,"dur":%g}`, args, cat, name, lane, start, length)
}

func newTallyFor(file *timeline) *tally {
	if file.hasKernels() {
		return newTally(ByKernel)
	}
	return newTally(ByOperator)
}

func digestOf(t require.TestingT, events ...string) *Digest {
	file, _, err := parseTimeline(strings.NewReader(`{"traceEvents":[` + strings.Join(events, ",") + `]}`))
	require.NoError(t, err)
	sums := newTallyFor(file)
	sums.add(file)
	return sums.buildDigest()
}

// block is a layer that starts at a time: a GEMM, two small kernels, a gap, and an all-reduce that is half hidden.
func block(at float64) (events []string) {
	for i, step := range []struct {
		operator, kernel, shapes string
		stream                   int
		start, length            float64
	}{
		{"aten::linear", "nvjet_tst_128x256", `"Input Dims":[[2,100,64],[50,64],[]]`, 7, 10, 40},
		{"aten::layer_norm", "vectorized_layer_norm_kernel", "", 7, 50, 6},
		{"aten::mul", "vectorized_elementwise_kernel", "", 7, 56, 4},
		{"c10d::allreduce_", "ncclDevKernel_AllReduce", "", 9, 100, 60},
		{"sgl::attend", "flash_fwd_kernel", "", 7, 130, 70},
	} {
		host, tie := at+float64(i)*2, fmt.Sprintf(`"correlation":%d`, int(at)+i+1)
		events = append(events, event("kernel", step.kernel, step.stream, at+step.start, step.length, tie),
			event("cuda_runtime", "cudaLaunchKernel", "1", host+0.5, 0.5, tie), event("cpu_op", step.operator, 1, host, 1.5, step.shapes))
	}
	return append(events, event("python_function", "sglang/dit.py(12): forward", 1, at, 10, ""),
		event("python_function", "torch/nn/functional.py(9): linear", 1, at, 2, ""))
}

func TestTheThreeTables(t *testing.T) {
	const source = "sglang/dit.py(12): forward"
	d := digestOf(t, append(append(block(0), block(190)...),
		event("user_annotation", "STAGE denoising_stage", 1, 0, 200, ""), event("gpu_user_annotation", "not a kernel", 7, 0, 999, ""))...)
	d.SetUtilisation(0.064)
	assert.Equal(t, []float64{10, 360, 300, 380}, []float64{float64(d.KernelCount), d.KernelTime, d.BusyTime, d.SpanTime})
	assert.Equal(t, Kernel{"nvjet_tst_128x256", Cost{2, 80, 80.0 / 360}, GEMM, "aten::linear", source, 80}, d.Kernels[2])
	assert.Equal(t, []Overlap{
		{Idle, "ncclDevKernel_AllReduce", source, Cost{2, 80, 80.0 / 380}}, {Collective, "ncclDevKernel_AllReduce", source, Cost{2, 60, 60.0 / 380}},
	}, d.Overlap)
	assert.Equal(t, []Chain{{[]string{"aten::layer_norm", "aten::mul"}, source, Cost{2, 20, 20.0 / 380}}}, d.Fusion)
	assert.Equal(t, []Arithmetic{{"aten::linear", 2, 2.56e6, 80, 0.032, 0.5}}, d.Arithmetic)
	assert.Equal(t, []Stage{{"denoising_stage", 200, 2.56e6, map[string]float64{
		Attention: 140, GEMM: 80, Norm: 12, Elementwise: 8, Collective: 60, Idle: 80,
	}}}, d.Stages, "work belongs to the stage that launched it")
}

func TestACPUTraceIsDigestedByOutermostOperator(t *testing.T) {
	d := digestOf(t, event("cpu_op", "Torch-Compiled Region: 0/0", 1, 0, 100, ""),
		event("cpu_op", "aten::linear", 1, 0, 30, `"Input Dims":[[4,8],[2,8]]`), event("cpu_op", "aten::mm", 1, 5, 20, `"Input Dims":[[4,8],[8,2]]`),
		event("cpu_op", "aten::gelu", 1, 30, 10, ""))
	assert.Equal(t, ByOperator, d.Basis)
	assert.Zero(t, d.KernelCount)
	assert.Equal(t, []Kernel{{Name: "aten::linear", Cost: Cost{1, 30, 0.75}, Class: GEMM}, {Name: "aten::gelu", Cost: Cost{1, 10, 0.25}, Class: Elementwise}}, d.Kernels)
	require.Len(t, d.Arithmetic, 1, "the product inside the layer is not counted again")
	assert.Equal(t, 128.0, d.Arithmetic[0].FLOPs)
}

func TestBusyTimeIsTheUnionInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var events []string
		busy := map[int]bool{}
		for range rapid.IntRange(1, 20).Draw(t, "kernels") {
			start, length := rapid.IntRange(0, 200).Draw(t, "start"), rapid.IntRange(0, 40).Draw(t, "length")
			name := rapid.SampledFrom([]string{"gemm", "nccl"}).Draw(t, "name")
			events = append(events, event("kernel", name, rapid.IntRange(0, 2).Draw(t, "stream"), 1.7e15+float64(start), float64(length), ""))
			for moment := range length {
				busy[start+moment] = true
			}
		}
		assert.Equal(t, float64(len(busy)), digestOf(t, events...).BusyTime)
	})
}

func TestBadTracesNameTheirCause(t *testing.T) {
	for content, cause := range map[string]string{
		"": "it is empty", `{"traceEvents":[]}`: "no kernel and no operator", `{"traceEvents":[{"ph":"X"`: "unexpected EOF",
		"\x1f\x8b\x08": "unexpected EOF", "kernel,time": "invalid character", `[{"ph":"X","cat":"kernel","ts":1,"dur":-2}]`: "ts or dur is negative",
	} {
		path := filepath.Join(t.TempDir(), "trace.json")
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		_, err := readPath(t, path)
		assert.ErrorContains(t, err, cause, content)
	}
}

// The traces are HolisticTraceAnalysis's test data, which this repository does not carry.
func TestPublicTraces(t *testing.T) {
	const dir = "../../../shared/data/traces"
	if _, err := os.Stat(dir); err != nil {
		t.Skip("skipped: the sample traces are not in " + dir)
	}
	for name, expected := range map[string][2]float64{
		"a100-two-streams": {79, 10692}, "triton-fractional-times": {1, 1.76}, "old-category-names": {4, 30},
		"rocm": {14, 110.881}, "four-streams": {1154, 606519}, "collectives": {2700, 162532.34},
	} {
		d, err := readPath(t, filepath.Join(dir, name+".json.gz"))
		require.NoError(t, err)
		assert.Equal(t, expected, [2]float64{float64(d.KernelCount), d.KernelTime}, name)
	}
}

func FuzzTrace(f *testing.F) {
	f.Add("[" + strings.Join(block(0), ",") + "]")
	f.Add(`[{"ph":"X","cat":"cpu_op","name":"aten::convolution","ts":1e3,"dur":"2","args":{"Input Dims":[[1,2,3],[4]],"Concrete Inputs":["","","","[1]","[0]","[1]",""]}}]`)
	f.Fuzz(func(t *testing.T, text string) {
		file, _, err := parseTimeline(strings.NewReader(text))
		if err != nil {
			return
		}
		sums := newTallyFor(file)
		sums.add(file)
		for _, row := range sums.buildDigest().Arithmetic {
			require.GreaterOrEqual(t, row.FLOPs, 0.0)
		}
	})
}

func readPath(t *testing.T, path string) (*Digest, error) {
	t.Helper()
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	return Read(file)
}
