package process

import (
	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/prometheus/procfs"
)

// ReadTreeMemory returns the resident bytes that no file backs, and the sum of the peak resident sizes, of a process and
// its descendants.
func ReadTreeMemory(rootID int) (heldBytes, peakBytes uint64) {
	for pid := range listProcessTrees(func(process procfs.Proc, _ int) bool { return process.PID == rootID }) {
		process, err := procfs.NewProc(pid)
		if err != nil {
			continue // it has just exited
		}
		status, _ := process.NewStatus() // likewise
		heldBytes, peakBytes = heldBytes+status.RssAnon+status.RssShmem, peakBytes+status.VmHWM
	}
	return heldBytes, peakBytes
}

// GetAvailableBytes returns the memory that a further process could take, or 0 if that is unknown.
// usedBytes are charged to the limit of this process's control group, if it has one.
func GetAvailableBytes(usedBytes uint64) uint64 {
	system, err := procfs.NewDefaultFS()
	if err != nil {
		return 0
	}
	info, err := system.Meminfo()
	if err != nil || info.MemAvailableBytes == nil {
		return 0
	}
	if limit, err := memlimit.FromCgroup(); err == nil {
		return min(*info.MemAvailableBytes, limit-min(limit, usedBytes))
	}
	return *info.MemAvailableBytes
}
