//go:build cgo && linux

package device

import (
	"fmt"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

func open() (read func() (Reading, error), err error) { return nvmlSession{nvml.New()}.open() }

type nvmlSession struct{ nvml.Interface }

// hasSymbol guards every call that a driver may lack: calling a missing symbol kills the process.
func (s nvmlSession) hasSymbol(symbol string) bool { return s.Extensions().LookupSymbol(symbol) == nil }

func (s nvmlSession) open() (read func() (Reading, error), err error) {
	switch status := s.Init(); status {
	case nvml.SUCCESS:
		return s.read, nil
	case nvml.ERROR_LIBRARY_NOT_FOUND:
		return nil, fmt.Errorf("libnvidia-ml.so.1 was not found; in a container, add utility to NVIDIA_DRIVER_CAPABILITIES (%w)", status)
	default:
		return nil, status
	}
}

func (s nvmlSession) read() (reading Reading, err error) {
	count, status := s.DeviceGetCount()
	if status != nvml.SUCCESS {
		return nil, status
	}
	for index := range count {
		// A GPU that is lost or forbidden is left out, which matters only if it is the campaign's.
		whole, status := s.DeviceGetHandleByIndex(index)
		if status != nvml.SUCCESS {
			continue
		}
		parts := s.listInstances(whole)
		for _, part := range parts {
			device := s.readDevice(whole, part)
			device.Index, device.MIG = index, part != whole
			reading = append(reading, device)
		}
	}
	return reading, nil
}

func (s nvmlSession) listInstances(whole nvml.Device) (parts []nvml.Device) {
	if s.hasSymbol("nvmlDeviceGetMaxMigDeviceCount") {
		most, _ := whole.GetMaxMigDeviceCount() // 0 without MIG
		for slot := range most {
			if part, status := whole.GetMigDeviceHandleByIndex(slot); status == nvml.SUCCESS {
				parts = append(parts, part)
			}
		}
	}
	if len(parts) == 0 {
		return []nvml.Device{whole}
	}
	return parts
}

// getUsedBytes prefers NVML's v2 call, since v1 counts the memory that the driver reserves as used.
func (s nvmlSession) getUsedBytes(device nvml.Device) uint64 {
	if s.hasSymbol("nvmlDeviceGetMemoryInfo_v2") {
		if memory, status := device.GetMemoryInfo_v2(); status == nvml.SUCCESS {
			return memory.Used
		}
	}
	memory, _ := device.GetMemoryInfo() // zero if unsupported
	return memory.Used
}

// readDevice leaves zero what a device does not support.
func (s nvmlSession) readDevice(whole, part nvml.Device) (d Device) {
	d.UUID, _ = part.GetUUID()
	d.Name, _ = part.GetName()
	major, minor, _ := whole.GetCudaComputeCapability()
	d.UsedBytes, d.Capability = s.getUsedBytes(part), float64(10*major+minor)/10
	if s.hasSymbol("nvmlDeviceGetUtilizationRates") {
		if rates, status := part.GetUtilizationRates(); status == nvml.SUCCESS {
			d.Utilisation = &rates.Gpu
		}
	}
	if s.hasSymbol("nvmlDeviceGetClockInfo") {
		d.ClockMHz, _ = whole.GetClockInfo(nvml.CLOCK_SM)
	}
	if s.hasSymbol("nvmlDeviceGetCurrentClocksEventReasons") {
		d.Throttles, _ = whole.GetCurrentClocksEventReasons()
	} else if s.hasSymbol("nvmlDeviceGetCurrentClocksThrottleReasons") {
		d.Throttles, _ = whole.GetCurrentClocksThrottleReasons()
	}
	if s.hasSymbol("nvmlDeviceGetTotalEnergyConsumption") {
		d.Millijoules, _ = whole.GetTotalEnergyConsumption()
	}
	if s.hasSymbol("nvmlDeviceGetComputeRunningProcesses_v3") || s.hasSymbol("nvmlDeviceGetComputeRunningProcesses") {
		processes, _ := part.GetComputeRunningProcesses()
		for _, process := range processes {
			d.PIDs = append(d.PIDs, int(process.Pid))
		}
	}
	return d
}
