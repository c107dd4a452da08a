package launch

import (
	"strconv"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/catalog"
	"sgl-diffusion-engine/controller/device"
	"sgl-diffusion-engine/controller/executor"
)

func (b *configBuilder) lockDevices() (err error) {
	if b.request.Slurm.IsConfigured() {
		return b.useSlurm()
	}
	runtime := &b.Runtime
	if runtime.DeviceSelectors, err = selectDevices(runtime.Platform, b.deviceIndexes, runtime.Env); err != nil {
		return err
	}
	if runtime.Platform != campaign.CUDA {
		runtime.Devices = runtime.DeviceSelectors
		if len(runtime.Devices) > 0 {
			b.addNotice("Only NVIDIA's GPUs are monitored, so other users and throttling are not detected on %s.", runtime.Platform)
		}
		return nil
	}
	devices, err := device.FindDevices(*runtime)
	if err != nil {
		return campaign.BadInput("%v", err)
	}
	runtime.Devices, b.Sheet = devices.ListUUIDs(), b.Sheet.Or(catalog.FindDeviceSheet(devices[0].Name, devices[0].Capability))
	b.addNotice("Locked %s: %s.", devices[0].Name, strings.Join(runtime.Devices, ", "))
	return nil
}

// useSlurm locks only how many devices there are. A login node has none, so the baseline's run shows their kind.
func (b *configBuilder) useSlurm() error {
	runtime, slurm := &b.Runtime, b.request.Slurm
	gpuCount, err := slurm.ResolveGPUCount(len(b.deviceIndexes))
	if err != nil {
		return err
	}
	slurm.GPUs = &gpuCount
	runtime.Platform = campaign.CPU
	if gpuCount > 0 {
		runtime.Platform = campaign.CUDA
	}
	if _, typed := runtime.Env["CUDA_VISIBLE_DEVICES"]; typed && gpuCount > 0 {
		delete(runtime.Env, "CUDA_VISIBLE_DEVICES")
		b.addNotice("CUDA_VISIBLE_DEVICES is left to Slurm.")
	}
	if err := executor.CheckSlurm(slurm); err != nil {
		return campaign.BadInput("%v", err)
	}
	if !slurm.HasCPUsInArgs() {
		if cpuCount := executor.FindCPUCount(slurm, gpuCount); cpuCount > 0 {
			slurm = slurm.WithCPUs(cpuCount)
			b.addNotice("Each job requests %d CPUs. To choose another count, launch with --slurm-arg=--cpus-per-task=N.", cpuCount)
		}
	}
	runtime.Slurm = &slurm
	runtime.DeviceSelectors, err = selectDevices(runtime.Platform, b.deviceIndexes, nil)
	runtime.Devices = runtime.DeviceSelectors
	b.addNotice("Each block of runs is a job in the partition %s, with %d GPUs for at most %s.", slurm.Partition, gpuCount, slurm.Time)
	return err
}

// selectDevices names the accelerators at indexes, as CUDA_VISIBLE_DEVICES does or else by their index.
func selectDevices(platform string, indexes []int, env campaign.Env) (selectors []string, err error) {
	if platform == campaign.CPU {
		return nil, nil
	}
	visible := strings.FieldsFunc(string(env["CUDA_VISIBLE_DEVICES"]), func(r rune) bool { return r == ',' || r == ' ' })
	for _, index := range indexes {
		switch {
		case len(visible) == 0:
			selectors = append(selectors, strconv.Itoa(index))
		case index < len(visible):
			selectors = append(selectors, visible[index])
		default:
			return nil, campaign.BadInput("the command uses device %d, and CUDA_VISIBLE_DEVICES shows only %d", index, len(visible))
		}
	}
	return selectors, nil
}
