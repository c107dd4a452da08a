package campaign

// Distances sum up how far a run's outputs lie from the baseline's.
type Distances struct {
	Identical         bool     `json:"identical"`
	MeanSSIM          float64  `json:"mean_ssim"`
	WorstFrameSSIM    float64  `json:"worst_frame_ssim"`
	MeanPSNR          float64  `json:"mean_psnr"`
	WorstFramePSNR    float64  `json:"worst_frame_psnr"`
	MeanLPIPS         *float64 `json:"mean_lpips"`
	WorstPromptLPIPS  *float64 `json:"worst_prompt_lpips"`
	MeetsSGLangLimits bool     `json:"meets_sglang_limits"`
	Measures
	// BeyondRounding has the JSON names of the Measures that exceed the limits of the class lossless.
	BeyondRounding []string `json:"beyond_rounding,omitempty"`
}

// Measures show damage that a mean over the pixels hides. Each is the worst over all outputs and frames, and 0 for no difference.
type Measures struct {
	// These are in levels from 0 to 255.
	Flicker       float64 `json:"flicker,omitempty"`
	ColourShift   float64 `json:"colour_shift,omitempty"`
	WorstRegion   float64 `json:"worst_region,omitempty"`
	TextureChange float64 `json:"texture_change,omitempty"`
	AlphaError    float64 `json:"alpha_error,omitempty"`
	// These are in decibels.
	AudioSpectrogram float64 `json:"audio_spectrogram,omitempty"`
	AudioSpectrum    float64 `json:"audio_spectrum,omitempty"`
}
