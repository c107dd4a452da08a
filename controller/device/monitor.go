package device

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"sgl-diffusion-engine/evidence"
)

// Monitor turns a run's readings into its report. It is safe for concurrent use.
type Monitor struct {
	Locked []string
	// IsOwn reports whether a process belongs to the run. It is asked once about each.
	IsOwn func(pid int) bool
	// IsLeased reports whether another campaign holds a device.
	IsLeased func(uuid string) bool

	mutex        sync.Mutex
	isPeakFrozen bool
	devices      []*deviceHistory
	own          map[int]bool
	seesPIDs     bool // so they are not another namespace's

	scoring            bool
	readings, computed int // in the present request
}

// deviceHistory accumulates the readings of one device.
type deviceHistory struct {
	first, last Device
	peakBytes   uint64
	leased      bool

	// These cover the scored requests.
	readings           int
	utilisation, clock float64
	throttled          [3]int
	computed, hasOwn   bool
	otherPID           int
}

// FreezePeak keeps later readings out of the peak memory, which describes the frozen workload.
func (w *Monitor) FreezePeak() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.isPeakFrozen = true
}

// AddReading adds a reading.
func (w *Monitor) AddReading(reading Reading) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	working, measurable := false, false
	for _, device := range reading {
		h, locked := w.getHistory(device), slices.Contains(w.Locked, device.UUID)
		if !locked && device.isBusy() && !h.last.isBusy() {
			h.leased = h.leased || w.IsLeased(device.UUID)
		}
		h.last = device
		if !w.isPeakFrozen {
			h.peakBytes = max(h.peakBytes, device.UsedBytes)
		}
		w.detectOtherUser(h)
		if w.scoring {
			h.addScoredReading()
		}
		if locked && device.Utilisation != nil {
			working, measurable = working || *device.Utilisation > 0, true
		}
	}
	if w.scoring && measurable {
		w.readings++
	}
	if w.scoring && working {
		w.computed++
	}
}

func (w *Monitor) getHistory(device Device) *deviceHistory {
	i := slices.IndexFunc(w.devices, func(h *deviceHistory) bool { return h.first.UUID == device.UUID })
	if i < 0 {
		i, w.devices = len(w.devices), append(w.devices, &deviceHistory{first: device, last: device})
	}
	return w.devices[i]
}

func (w *Monitor) detectOtherUser(h *deviceHistory) {
	if w.own == nil {
		w.own = map[int]bool{}
	}
	for _, pid := range h.last.PIDs {
		if _, met := w.own[pid]; !met {
			w.own[pid] = w.IsOwn(pid)
		}
		if w.own[pid] {
			w.seesPIDs, h.hasOwn = true, true
		} else if w.scoring && !slices.Contains(h.first.PIDs, pid) {
			h.otherPID = pid
		}
	}
}

func (h *deviceHistory) addScoredReading() {
	h.readings, h.clock, h.computed = h.readings+1, h.clock+float64(h.last.ClockMHz), h.computed || h.last.isComputing()
	if h.last.Utilisation != nil {
		h.utilisation += float64(*h.last.Utilisation)
	}
	for i, throttle := range throttles {
		if h.last.Throttles&throttle.bits != 0 {
			h.throttled[i]++
		}
	}
}

// BeginRequest marks the start of a scored request.
func (w *Monitor) BeginRequest() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.scoring, w.readings, w.computed = true, 0, 0
}

// maxUtilisationPeriod is the longest period over which NVML averages utilisation.
const maxUtilisationPeriod = time.Second

// minIdleReadings span three periods, and so contain two whole ones at any phase.
const minIdleReadings = int(3*maxUtilisationPeriod/samplingInterval) + 1

// EndRequest reports whether the devices were idle throughout. A request with fewer than minIdleReadings is never idle.
func (w *Monitor) EndRequest() (idle bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.scoring = false
	return w.readings >= minIdleReadings && w.computed == 0
}

// BuildReport summarizes the run. after is a reading made once all its processes have ended, and nil until then.
// Where process ids mean nothing, it is what tells the run's use of a device from another process's.
func (w *Monitor) BuildReport(after Reading) (report evidence.GPUReport) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if use := after.DescribeOtherUse(w.Locked); use != "" {
		report.OtherUser = "another process started using a GPU during the run: " + use
	}
	for _, h := range w.devices {
		uuid := h.first.UUID
		if slices.Contains(w.Locked, uuid) {
			report.Devices = append(report.Devices, h.getUsage())
			if w.seesPIDs && h.otherPID != 0 {
				report.OtherUser = fmt.Sprintf("process %d used %s during the run", h.otherPID, uuid)
			}
			continue
		}
		wasBusyOnlyDuringRun := after != nil && !w.seesPIDs && !h.leased && !h.first.isBusy() && h.last.isBusy() && after.DescribeOtherUse([]string{uuid}) == ""
		if h.computed && (wasBusyOnlyDuringRun || h.hasOwn && h.otherPID == 0 && !h.first.isBusy()) {
			report.OtherDevices = append(report.OtherDevices, uuid)
		}
	}
	return report
}

func (h *deviceHistory) getUsage() evidence.GPUUsage {
	readings := float64(max(1, h.readings))
	usage := evidence.GPUUsage{
		UUID: h.first.UUID, Name: h.first.Name, Capability: h.first.Capability,
		Utilisation: h.utilisation / readings, ClockMHz: h.clock / readings, PeakBytes: h.peakBytes,
		Joules: float64(max(h.last.Millijoules, h.first.Millijoules)-h.first.Millijoules) / 1000, Throttles: []string{},
	}
	for i, throttle := range throttles {
		if float64(h.throttled[i]) > minThrottledShare*readings {
			usage.Throttles = append(usage.Throttles, throttle.name)
		}
	}
	return usage
}

// throttles has NVML's reasons for a lower clock, by bit.
var throttles = []struct {
	bits uint64
	name string
}{{0x4, evidence.PowerCap}, {0x8 | 0x80, "hardware slowdown"}, {0x20 | 0x40, "thermal slowdown"}}

// minThrottledShare is the share of the readings above which a throttle reason is reported.
const minThrottledShare = 0.05

// GetUsedBytes returns the newest reading of the fullest locked device, or 0.
func (w *Monitor) GetUsedBytes() (usedBytes uint64) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, h := range w.devices {
		if slices.Contains(w.Locked, h.first.UUID) {
			usedBytes = max(usedBytes, h.last.UsedBytes)
		}
	}
	return usedBytes
}
