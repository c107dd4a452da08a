package catalog

import (
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
)

// sheets has NVIDIA's dense tensor rates in 16 bits. Where one name covers several boards, it has the fastest's,
// and where the accumulator's precision matters, the faster mode's, so that a bound errs low.
// A longer name comes before a name that it holds.
var sheets = []struct {
	name   string
	tflops float64
}{
	{"GB300", 2500}, {"GB200", 2500}, {"B300", 2250}, {"B200", 2250},
	{"GH200", 989}, {"H200", 989}, {"H100 PCIe", 756}, {"H100 NVL", 835}, {"H100", 989}, {"H800", 989}, {"H20", 148},
	{"A100", 312}, {"A800", 312}, {"A40", 150}, {"A10", 125}, {"L40S", 362}, {"L20", 120}, {"L4", 121},
	{"RTX PRO 6000", 504}, {"RTX 5090", 419}, {"RTX 4090", 330},
}

// FindDeviceSheet describes a device from what its driver says.
func FindDeviceSheet(name string, capability float64) campaign.DeviceSheet {
	return campaign.DeviceSheet{Name: name, PeakTFLOPS: PeakTFLOPS(name), ComputeCapability: capability}
}

// PeakTFLOPS looks a device up by the name that its driver gives it, and returns 0 for one that is not listed.
// A MIG instance has an unknown part of its GPU.
func PeakTFLOPS(device string) float64 {
	words := strings.FieldsFunc(device, func(r rune) bool { return r == ' ' || r == '-' })
	for _, sheet := range sheets {
		if strings.Contains(" "+strings.Join(words, " ")+" ", " "+sheet.name+" ") && !slices.Contains(words, "MIG") {
			return sheet.tflops
		}
	}
	return 0
}
