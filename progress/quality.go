package progress

import (
	"fmt"

	"sgl-diffusion-engine/campaign"
)

// FormatQuality gives a verdict's distances from the baseline in one line.
func FormatQuality(d campaign.Distances) string {
	lpips := "not measured"
	if d.MeanLPIPS != nil {
		lpips = fmt.Sprintf("%.3f", *d.MeanLPIPS)
	}
	return fmt.Sprintf("SSIM %.3f (worst frame %.3f), PSNR %.1f dB, LPIPS %s; meets SGLang's own limits: %t",
		d.MeanSSIM, d.WorstFrameSSIM, d.MeanPSNR, lpips, d.MeetsSGLangLimits)
}
