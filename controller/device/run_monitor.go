package device

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/process"
	"sgl-diffusion-engine/evidence"
)

// FindDevices resolves the workload's choice of GPUs on this machine, once those that are locked have settled.
func FindDevices(runtime campaign.Runtime) (Reading, error) {
	reading, err := ReadWhenIdle(runtime.Devices)
	if err != nil {
		return nil, fmt.Errorf("the platform is cuda, which requires NVML to monitor the GPUs: %w", err)
	}
	return reading.Resolve(runtime.DeviceSelectors, runtime.Env["CUDA_DEVICE_ORDER"] == "PCI_BUS_ID")
}

// RunMonitor samples the GPUs during a run. On other platforms than CUDA it takes no readings.
type RunMonitor struct {
	Monitor
	// Stop ends the sampling, and returns the error that interrupted it.
	Stop func() error
}

// StartMonitor returns after the first reading, which shows the machine without the run.
func StartMonitor(runtime campaign.Runtime) (*RunMonitor, error) {
	w := &RunMonitor{Stop: func() error { return nil }}
	if runtime.Platform != campaign.CUDA {
		return w, nil
	}
	w.Locked, w.IsOwn, w.IsLeased = runtime.Devices, process.IsDescendant, isLeased
	ctx, cancel := context.WithCancel(context.Background())
	first, ended := make(chan Reading, 1), make(chan error, 1)
	go func() {
		defer close(first)
		ended <- Sample(ctx, func(reading Reading) bool {
			w.AddReading(reading)
			select {
			case first <- reading:
			default:
			}
			return true
		})
	}()
	w.Stop = func() error { cancel(); return <-ended }
	select {
	case reading := <-first:
		if use := reading.DescribeOtherUse(runtime.Devices); use != "" {
			return w, errors.New(use)
		}
		return w, nil // a sampler that has died says so when it is stopped
	case <-time.After(time.Minute):
		return w, errors.New("NVML gave no reading within 1m0s")
	}
}

// Conclude takes the last reading, once the run's processes have ended.
func (w *RunMonitor) Conclude() (evidence.GPUReport, error) {
	if len(w.Locked) == 0 {
		return evidence.GPUReport{}, nil
	}
	after, err := ReadWhenIdle(w.Locked)
	return w.BuildReport(after), err
}
