package diffusion

import (
	"cmp"
	"fmt"
	"slices"

	"sgl-diffusion-engine/evidence"
)

// refusal is one limit that outputs exceed. measure is nil for SSIM, PSNR and LPIPS.
type refusal struct {
	text    string
	measure *measure
}

func convertToRefusals(texts []string) (refusals []refusal) {
	for _, text := range texts {
		refusals = append(refusals, refusal{text: text})
	}
	return refusals
}

func appendReason(refusals []refusal, reason string) []refusal {
	for i := range refusals {
		refusals[i].text += reason
	}
	return refusals
}

// locate returns the output that is worst by the refusal's measure, and its name with the frame if the measure has frames.
func (r refusal) locate(outputs []evidence.NamedOutput) (worst evidence.NamedOutput, location string) {
	findWorst := func(d evidence.Distance) (float64, int) { return -slices.Min(d.SSIM), d.FindWorstFrame() }
	if r.measure != nil {
		findWorst = r.measure.findWorst
	}
	worst = slices.MaxFunc(outputs, func(a, b evidence.NamedOutput) int {
		valueA, _ := findWorst(*a.Distance)
		valueB, _ := findWorst(*b.Distance)
		return cmp.Compare(valueA, valueB)
	})
	if r.measure != nil && len(r.measure.listValues(*worst.Distance)) == 1 {
		return worst, worst.Name
	}
	_, frame := findWorst(*worst.Distance)
	return worst, fmt.Sprintf("%s, frame %d", worst.Name, frame+1)
}
