package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/device"
	"sgl-diffusion-engine/controller/process"
	"sgl-diffusion-engine/controller/shim"
)

// localExecutor leases this machine's devices.
type localExecutor struct {
	shimStarter
	runtime campaign.Runtime
}

func (e localExecutor) FindObstacle() (string, error) {
	lease, err := device.TryLease(e.dir, e.runtime)
	if errors.Is(err, process.ErrHeld) {
		return "an exec or another campaign is using the devices", nil
	}
	defer lease.Release() // the shim takes it for itself
	if err != nil || e.runtime.Platform != campaign.CUDA {
		return "", err
	}
	devices, err := device.FindDevices(e.runtime)
	if err == nil && !slices.Equal(devices.ListUUIDs(), e.runtime.Devices) {
		err = fmt.Errorf("the campaign locked %v, and the same choice of devices now gives %v. Give it the same GPUs again, then resume",
			e.runtime.Devices, devices.ListUUIDs())
	}
	return devices.DescribeOtherUse(e.runtime.Devices), err
}

func (localExecutor) GetQueueStatus([]campaign.Run) (isQueued bool, message string) { return false, "" }

func (e localExecutor) WaitForRun(ctx context.Context, block []campaign.Run, causeIfUnsealed string) (campaign.RunSealed, error) {
	return e.waitForRun(ctx, block, causeIfUnsealed, func() {})
}

func (e localExecutor) executeBlock(ctx context.Context, block shim.Block, releaseRun func(index int)) error {
	first := block.GetHandle(0)
	lease, err := device.WaitForLease(e.dir, e.runtime, func() bool { return !first.IsCancelled() })
	if err != nil {
		return first.SealUnfinished(campaign.RunInterrupted, err.Error())
	}
	defer lease.Release()
	return block.Execute(ctx, releaseRun)
}
