package switches

import (
	"slices"

	"sgl-diffusion-engine/evidence/runlog"
)

var (
	// attentionFallbacks omits FlashAttention's dtype and head-size messages, which a healthy run prints for a VAE or an encoder.
	attentionFallbacks = []string{
		"is not supported on CPU", "is not supported on Intel XPU", "but could not be used (",
		"Sage Attention backend is not installed", "Sage Attention backend failed to import", "Sage Attention is missing the SM90 binding fix",
		"Sage Attention 3 backend is not installed", "SageAttention3 does not support GQA/MQA",
		"fp8_fa_sm120 attention needs", "fp8_fa_sm120 attention backend failed to import",
		"because the flash_attn package is not found", "Cannot use FlashAttention backend for Volta and Turing",
	}
	cacheDiTDisabled     = []string{"Cache-DiT was requested but is disabled", "Cache-DiT is not supported with", "Cache-DiT is skipped for this", "Failed to parse SCM bins"}
	gatingDisabled       = []string{"CFG gating requested but skipped"}
	quantizationDisabled = []string{"Unsupported SGLANG_DIFFUSION_FLASHINFER_FP4_GEMM_BACKEND", "flashinfer.mm_fp4 is unavailable", "MXFP8 attention is disabled"}
	compileDisabled      = []string{"Skipping torch.compile for", "not found, skipping torch.compile", "Failed to apply torch.compile"}
	// graphsDisabled has causes before their consequences.
	graphsDisabled = []string{
		"disabling --enable-breakable-cuda-graph", "[Diffusion BCG] could not derive a default warmup resolution", "[Diffusion BCG] capture failed",
		"[Diffusion BCG] warmup captured no", "after capture: dropped", GraphMissMarker,
	}
	disabledFeatures = slices.Concat(cacheDiTDisabled, gatingDisabled, quantizationDisabled, compileDisabled, graphsDisabled)
)

// GraphMissMarker is logged for a request whose shape has no captured CUDA graph.
const GraphMissMarker = "[Diffusion BCG] serving signature MISSED"

// ListAttentionFallbacks returns the lines that say that an attention backend was replaced. Healthy runs have some.
func ListAttentionFallbacks(log, baseline string) []string {
	return runlog.FindMarkedLines(log, baseline, attentionFallbacks)
}

// ListDisabledFeatures returns the lines that say that a feature was asked for and stays off.
func ListDisabledFeatures(log, baseline string) []string {
	return runlog.FindMarkedLines(log, baseline, disabledFeatures)
}
