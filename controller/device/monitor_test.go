package device

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"sgl-diffusion-engine/evidence"
)

const ownPID, hostPID = 100, 900

func device(uuid string, utilisation uint32, pids ...int) Device {
	return Device{UUID: uuid, Utilisation: &utilisation, UsedBytes: uint64(len(pids)) << 33, PIDs: pids, ClockMHz: 1980}
}

func TestWatch(t *testing.T) {
	free := Reading{device("A", 0), device("B", 0)}
	throttled := func(bits uint64) Reading {
		reading := Reading{device("A", 99, ownPID)}
		reading[0].Throttles = bits
		return reading
	}
	for name, c := range map[string]struct {
		during, after Reading
		leased, idle  bool
		disturbance   string
		others        []string
	}{
		"alone":                          {during: Reading{device("A", 90, ownPID), device("B", 90, 7)}},
		"alone in a container":           {during: Reading{device("A", 90, hostPID)}},
		"at the power cap":               {during: throttled(0x4)},
		"too hot":                        {during: throttled(0x24), disturbance: "thermal slowdown"},
		"another process":                {during: Reading{device("A", 90, ownPID, 7)}, disturbance: "process 7 used A"},
		"another process in a container": {during: Reading{device("A", 90, hostPID, 7)}, after: Reading{device("A", 50, 7)}, disturbance: "another process started"},
		"a second device":                {during: Reading{device("A", 90, ownPID), device("B", 90, ownPID)}, others: []string{"B"}},
		"only a context on a second one": {during: Reading{device("A", 90, ownPID), device("B", 0, ownPID)}},
		"a second device in a container": {during: Reading{device("A", 90, hostPID), device("B", 90, hostPID)}, others: []string{"B"}},
		"another campaign's device":      {during: Reading{device("A", 90, hostPID), device("B", 90, 7)}, leased: true},
		"a job that stays on another":    {during: Reading{device("A", 90, hostPID), device("B", 90, 7)}, after: Reading{device("B", 90, 7)}},
		"idle":                           {during: Reading{device("A", 0, ownPID)}, idle: true},
		"MIG, which has no utilisation":  {during: Reading{{UUID: "A"}}},
	} {
		t.Run(name, func(t *testing.T) {
			w := &Monitor{Locked: []string{"A"}, IsOwn: func(pid int) bool { return pid == ownPID }, IsLeased: func(string) bool { return c.leased }}
			w.AddReading(free)
			w.BeginRequest()
			for range minIdleReadings {
				w.AddReading(c.during)
			}
			assert.Equal(t, c.idle, w.EndRequest())
			report := w.BuildReport(append(c.after, free...))
			assert.Equal(t, c.others, report.OtherDevices)
			assert.Contains(t, report.FindDisturbance(&evidence.GPUReport{}), c.disturbance)
			assert.Equal(t, c.disturbance == "", report.FindDisturbance(&evidence.GPUReport{}) == "")
			assert.Equal(t, report.OtherUser, report.FindDisturbance(&report), "a slowdown that the baseline had too is no disturbance")
		})
	}
}

func TestIdleNeedsThreeSecondsOfReadings(t *testing.T) {
	for readingCount, expected := range map[int]bool{5: false, 15: false, 16: true} {
		w := &Monitor{Locked: []string{"A"}}
		w.BeginRequest()
		for range readingCount {
			w.AddReading(Reading{device("A", 0)})
		}
		assert.Equal(t, expected, w.EndRequest(), "%d readings", readingCount)
	}
}

func TestResidualCoherentMemoryIsNotBusy(t *testing.T) {
	for name, isCoherent := range map[string]bool{
		"NVIDIA GH200 480GB": true, "NVIDIA GB200": true, "NVIDIA GB300": true, "NVIDIA GB10": true, "NVIDIA H200": false, "NVIDIA B200": false,
	} {
		isBusy := func(d Device) bool {
			d.Name, d.UsedBytes = name, 40<<30
			return Reading{d}.DescribeOtherUse([]string{"A"}) != ""
		}
		assert.Equal(t, !isCoherent, isBusy(device("A", 0)), name)
		assert.True(t, isBusy(device("A", 0, hostPID)), name)
		assert.True(t, isBusy(device("A", 90)), name)
	}
}
