// Package device leases a campaign's devices, and monitors through NVML whether a run is their only user.
package device

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Device is one GPU or MIG instance at one moment. What the driver cannot tell is left zero.
type Device struct {
	UUID       string  `json:"uuid"`
	Name       string  `json:"name"`
	Index      int     `json:"index"` // of the whole GPU
	MIG        bool    `json:"mig"`
	Capability float64 `json:"capability"`

	UsedBytes   uint64  `json:"used_bytes"`
	Utilisation *uint32 `json:"utilisation"` // in percent; MIG has none
	ClockMHz    uint32  `json:"clock_mhz"`
	Throttles   uint64  `json:"throttles"`
	Millijoules uint64  `json:"millijoules"`
	// PIDs may be the host's, where this program runs in a container.
	PIDs []int `json:"pids"`
}

// Reading is all devices at one moment. A GPU that is split appears as its instances.
type Reading []Device

// The driver's own reserve, a display or a monitoring agent stay under these.
const (
	idleBytes       = 1536 << 20
	idleUtilisation = 10
)

func (d Device) isComputing() bool { return d.Utilisation != nil && *d.Utilisation > idleUtilisation }

// coherentMemoryNames matches devices whose memory the operating system manages. Their pages stay allocated after a process exits.
var coherentMemoryNames = regexp.MustCompile(`\b(GH200|GB200|GB300|GB10)\b`)

func (d Device) holdsMemory() bool {
	return d.UsedBytes > idleBytes && (len(d.PIDs) > 0 || !coherentMemoryNames.MatchString(d.Name))
}

func (d Device) isBusy() bool { return d.isComputing() || d.holdsMemory() }

// DescribeOtherUse says which of the devices is in use, or returns "".
func (r Reading) DescribeOtherUse(uuids []string) string {
	for _, d := range r {
		if !slices.Contains(uuids, d.UUID) || !d.isBusy() {
			continue
		}
		use := fmt.Sprintf("GPU %d (%s) is in use: %d MB of memory", d.Index, d.UUID, d.UsedBytes>>20)
		if d.Utilisation != nil {
			use += fmt.Sprintf(", %d%% busy", *d.Utilisation)
		}
		if len(d.PIDs) > 0 {
			use += fmt.Sprintf(", processes %v", d.PIDs)
		}
		return use
	}
	return ""
}

// Resolve finds the devices that entries of CUDA_VISIBLE_DEVICES stand for. busOrder says that CUDA numbers them as NVML does.
func (r Reading) Resolve(choices []string, busOrder bool) (devices Reading, err error) {
	for _, choice := range choices {
		index, notIndex := strconv.Atoi(choice)
		matches := slices.DeleteFunc(slices.Clone(r), func(d Device) bool {
			return notIndex == nil && d.Index != index || notIndex != nil && !strings.HasPrefix(d.UUID, choice)
		})
		mixed := slices.ContainsFunc(r, func(d Device) bool { return d.Name != r[0].Name })
		switch {
		case len(matches) == 0:
			return nil, fmt.Errorf("device %q is not one of this machine's %d GPUs; nvidia-smi -L lists them", choice, len(r))
		case len(matches) > 1:
			return nil, fmt.Errorf("device %q matches both %s and %s; give the full UUID in CUDA_VISIBLE_DEVICES", choice, matches[0].UUID, matches[1].UUID)
		case notIndex == nil && mixed && !busOrder:
			return nil, fmt.Errorf("this machine has different GPU models, so device index %d may differ between CUDA and nvidia-smi; set CUDA_DEVICE_ORDER=PCI_BUS_ID", index)
		}
		devices = append(devices, matches[0])
	}
	return devices, nil
}

// ListUUIDs names the devices.
func (r Reading) ListUUIDs() (uuids []string) {
	for _, d := range r {
		uuids = append(uuids, d.UUID)
	}
	return uuids
}
