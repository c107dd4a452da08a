package device

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/process"
)

// Lease is the sole use of a campaign's devices.
type Lease []*os.File

// TryLease takes every device or none, and then fails with process.ErrHeld. Campaigns on the CPU share no lease.
func TryLease(dir string, runtime campaign.Runtime) (lease Lease, err error) {
	campaignLock, err := process.TryLock(filepath.Join(dir, "devices.lock"))
	if err != nil {
		return nil, err
	}
	lease = Lease{campaignLock}
	if runtime.Slurm != nil {
		runtime.Devices = nil // the cluster leases them
	}
	for _, device := range slices.Compact(slices.Sorted(slices.Values(runtime.Devices))) {
		held, err := process.TryMachineLock(getLeasePath(device))
		if err != nil {
			lease.Release()
			return nil, fmt.Errorf("leasing device %s (SGL_DIFFUSION_LOCK_DIR sets the directory): %w", device, err)
		}
		lease = append(lease, held)
	}
	// The previous holder may have been killed before it could end its processes.
	KillMarkedProcesses(dir, "")
	return lease, nil
}

func getLeasePath(device string) string {
	leaseDir := cmp.Or(os.Getenv("SGL_DIFFUSION_LOCK_DIR"), "/tmp/sgl-diffusion-engine-leases")
	return filepath.Join(leaseDir, "device-"+url.PathEscape(device)+".lock")
}

func isLeased(device string) bool {
	held, err := process.TryMachineLock(getLeasePath(device))
	if err == nil {
		defer held.Close()
	}
	return errors.Is(err, process.ErrHeld)
}

func formatMark(dir, owner string) string { return campaign.Digest([]byte(dir))[:16] + owner }

// MarkProcesses marks every process that this one starts from now on as belonging to owner, a run or exec, of the campaign in dir.
func MarkProcesses(dir, owner string) error {
	return os.Setenv(campaign.MarkVariable, formatMark(dir, owner))
}

// KillMarkedProcesses kills the processes of owner or, if that is empty, of the whole campaign in dir.
func KillMarkedProcesses(dir, owner string) {
	process.KillMarked(campaign.MarkVariable + "=" + formatMark(dir, owner))
}

// WaitForLease retries TryLease while shouldWait returns true.
func WaitForLease(dir string, runtime campaign.Runtime, shouldWait func() bool) (Lease, error) {
	for {
		if lease, err := TryLease(dir, runtime); !errors.Is(err, process.ErrHeld) || !shouldWait() {
			return lease, err
		}
		time.Sleep(200 * time.Millisecond)
	}
}

// Release frees the devices.
func (l Lease) Release() {
	for _, held := range l {
		_ = held.Close() // nothing was written
	}
}
