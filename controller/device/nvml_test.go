//go:build cgo && linux

package device

import (
	"errors"
	"testing"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/NVIDIA/go-nvml/pkg/nvml/mock"
	"github.com/NVIDIA/go-nvml/pkg/nvml/mock/dgxa100"
	"github.com/NVIDIA/go-nvml/pkg/nvml/mock/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A mock panics on a call that it was not given, as a driver kills the process on a symbol that it lacks.
func TestAnOldDriverWithOneSplitGPU(t *testing.T) {
	machine := dgxa100.New()
	machine.LookupSymbolFunc = func(symbol string) error {
		if symbol == "nvmlDeviceGetMaxMigDeviceCount" {
			return nil
		}
		return errors.New("undefined symbol")
	}
	for index, device := range machine.Devices {
		whole, _ := device.(*server.Device)
		whole.GetMaxMigDeviceCountFunc = func() (int, nvml.Return) { return map[int]int{7: 3}[index], nvml.SUCCESS }
		whole.GetMigDeviceHandleByIndexFunc = func(slot int) (nvml.Device, nvml.Return) {
			return &mock.Device{
				GetUUIDFunc:       func() (string, nvml.Return) { return "MIG-" + "abc"[slot:], nvml.SUCCESS },
				GetNameFunc:       func() (string, nvml.Return) { return "A100 MIG 3g.40gb", nvml.SUCCESS },
				GetMemoryInfoFunc: func() (nvml.Memory, nvml.Return) { return nvml.Memory{Used: uint64(slot) << 33}, nvml.SUCCESS },
			}, map[int]nvml.Return{2: nvml.ERROR_NOT_FOUND}[slot]
		}
	}
	read, err := nvmlSession{machine}.open()
	require.NoError(t, err)
	reading, err := read()
	require.NoError(t, err)
	require.Len(t, reading, 9)

	chosen, err := reading.Resolve([]string{"3", reading[5].UUID[:12], "MIG-bc"}, true)
	require.NoError(t, err)
	assert.Equal(t, []string{reading[3].UUID, reading[5].UUID, "MIG-bc"}, chosen.ListUUIDs())
	assert.Equal(t, 8.0, chosen[2].Capability)
	assert.Equal(t, "GPU 7 (MIG-bc) is in use: 8192 MB of memory", reading.DescribeOtherUse(chosen.ListUUIDs()))
	assert.Empty(t, reading.DescribeOtherUse([]string{"MIG-abc"}))
	for choice, cause := range map[string]string{"8": "not one of this machine's", "7": "full UUID", "GPU-": "full UUID", "0": "PCI_BUS_ID"} {
		_, err := reading.Resolve([]string{choice}, false)
		assert.ErrorContains(t, err, cause)
	}
}

func TestUsedMemoryExcludesTheDriversReserve(t *testing.T) {
	machine := dgxa100.New()
	machine.LookupSymbolFunc = func(string) error { return nil }
	for v2Status, expected := range map[nvml.Return]uint64{nvml.SUCCESS: 600 << 20, nvml.ERROR_NOT_SUPPORTED: 1600 << 20} {
		device := &mock.Device{
			GetMemoryInfoFunc: func() (nvml.Memory, nvml.Return) { return nvml.Memory{Used: 1600 << 20}, nvml.SUCCESS },
			GetMemoryInfo_v2Func: func() (nvml.Memory_v2, nvml.Return) {
				return nvml.Memory_v2{Reserved: 1000 << 20, Used: 600 << 20}, v2Status
			},
		}
		assert.Equal(t, expected, nvmlSession{machine}.getUsedBytes(device))
	}
}
