package verifier_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// machine says how times vary. Its clock counts in the time of one request.
type machine struct {
	// noise is the standard deviation between consecutive processes. 0 leaves a recording as it is.
	noise float64
	// recording supplies all noise. Without one the noise is normal, and half as large for each request again.
	recording *recording
	// hasOutliers makes one request in ten and one process in twenty up to 20% slow.
	hasOutliers bool
	// isUnsteady adds steps and drift of up to 30%.
	isUnsteady bool
	// interleaves keeps both processes of a block loaded. Its start-up is long, as on a CPU.
	interleaves bool
	// isCluster gives each block its own node, up to 20% slower or faster.
	isCluster bool
}

// recording has the log slowdown of a real machine in each second, and its deviation between the means of consecutive runs.
type recording struct {
	slowdowns []float64
	noise     float64
}

// loadRecording reads what e2e/testbed/record_timings.py printed on two shared cores, beside compilers and tests.
func loadRecording(t *testing.T, name string) *recording {
	timings, err := os.ReadFile(filepath.Join("testdata/timings", name+".txt"))
	require.NoError(t, err)
	var slowdowns, differences []float64
	for counts := range slices.Chunk(strings.Fields(string(timings)), 10) {
		total := 0
		for _, text := range counts {
			count, _ := strconv.Atoi(text)
			total += count
		}
		slowdowns = append(slowdowns, -math.Log(float64(total)))
	}
	for i := 0; i+runLength+5 <= len(slowdowns); i++ {
		differences = append(differences, stat.Mean(slowdowns[i:i+5], nil)-stat.Mean(slowdowns[i+runLength:][:5], nil))
	}
	floats.AddConst(-stat.Mean(slowdowns, nil), slowdowns)
	return &recording{slowdowns, stat.StdDev(differences, nil) / math.Sqrt2}
}

// runLength is the time of a run with a short start-up.
const runLength = 7

// timeline is the state of a machine.
type timeline struct {
	machine
	random *rand.Rand
	now    int
	// offset is where the recording starts.
	offset int
	// The log slowdown moves from startLevel at start to endLevel at end.
	start, end           int
	startLevel, endLevel float64
}

func newTimeline(m machine, seed uint64) *timeline {
	t := &timeline{machine: m, random: rand.New(rand.NewPCG(seed, 1))}
	t.offset = t.random.IntN(1 << 20)
	return t
}

func (m machine) getStartupLength() int {
	if m.interleaves {
		return 10
	}
	return runLength - 5
}

// startSegment draws the next change of speed. The two simulations draw them in different ways.
func (t *timeline) startSegment() {
	const slowest, fastest = 0.262, -0.357 // 1.3 and 0.7
	previous, isStep := t.endLevel, t.random.IntN(2) == 0
	t.start = t.end
	if t.recording != nil {
		// A change of the full size comes and goes, at once or gradually, within 3 to 20 runs.
		t.end, t.endLevel = t.start+runLength*3+t.random.IntN(17*runLength), 0
		if previous == 0 {
			t.endLevel = []float64{slowest, fastest}[t.random.IntN(2)]
		}
	} else {
		// Changes of any size come at a constant rate, one in ten runs.
		t.end = t.start + 1 + int(10*runLength*t.random.ExpFloat64())
		t.endLevel = min(slowest, max(fastest, previous+fastest+(slowest-fastest)*t.random.Float64()))
	}
	t.startLevel = previous
	if isStep {
		t.startLevel = t.endLevel
	}
}

func (t *timeline) readRecording(index int) float64 {
	slowdown := t.recording.slowdowns[index%len(t.recording.slowdowns)]
	if t.noise == 0 {
		return slowdown
	}
	return slowdown * t.noise / t.recording.noise
}

func (t *timeline) drawOutlier(oneIn int) float64 {
	if t.hasOutliers && t.random.IntN(oneIn) == 0 {
		return math.Log(1 + 0.2*t.random.Float64())
	}
	return 0
}

// startProcess returns the log slowdown that a new process keeps for life.
func (t *timeline) startProcess() float64 {
	t.now += t.getStartupLength()
	switch {
	case t.recording == nil:
		return t.noise*t.random.NormFloat64() + t.drawOutlier(20)
	case t.interleaves:
		// Taking turns would cancel most of the recording, so each process gets the whole noise again.
		return cmp.Or(t.noise, 0.02) * t.random.NormFloat64()
	}
	return 0
}

// serveRequest returns the log slowdown of the next request.
func (t *timeline) serveRequest() (slowdown float64) {
	t.now++
	for t.isUnsteady && t.now >= t.end {
		t.startSegment()
	}
	if t.isUnsteady {
		slowdown = t.startLevel + (t.endLevel-t.startLevel)*float64(t.now-t.start)/float64(t.end-t.start)
	}
	if t.recording != nil {
		return slowdown + t.readRecording(t.offset+t.now)
	}
	return slowdown + t.noise/2*t.random.NormFloat64() + t.drawOutlier(10)
}
