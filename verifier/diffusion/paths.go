package diffusion

import (
	"regexp"
	"strings"

	"sgl-diffusion-engine/campaign"
)

const runtimeDir = campaign.PackageRoot + "sglang/multimodal_gen/runtime/"

var protected = []struct {
	pattern *regexp.Regexp
	role    string
}{
	{regexp.MustCompile(`^` + campaign.PackageRoot + `sglang/multimodal_gen/benchmarks/(bench_offline_throughput|request_manifest|datasets)\.py$`), "the benchmark"},
	{regexp.MustCompile(`^` + runtimeDir + `utils/(perf_logger|profiler)\.py$`), "SGLang's timers"},
	{regexp.MustCompile(`^` + runtimeDir + `(entrypoints/utils|postprocess/\w*encoder|pipelines_core/stages/encode_while_decoding)\.py$`), "output encoding"},
	{regexp.MustCompile(`^` + campaign.PackageRoot + `(site|user)customize(\.py$|/)`), "the interpreter's start-up"},
}

// FindProtectedRole says what a path belongs to, if no candidate may change it.
func FindProtectedRole(path string) string {
	for _, rule := range protected {
		if rule.pattern.MatchString(path) {
			return rule.role
		}
	}
	return ""
}

var companion = regexp.MustCompile(`(^|/)(tests?|docs?|benchmarks?|examples)/|(^|/)(test|bench)_[^/]*$|\.(md|rst)$`)

var prebuiltSource = regexp.MustCompile(`^` + campaign.PackageRoot + `sglang/kernels/aot/|\.rs$|/Cargo\.(toml|lock)$`)

// CanTakeEffect reports whether a run could depend on a path. Tests, docs and microbenchmarks cannot,
// nor can the sources of sgl_kernel and of the Rust extensions, which a run loads prebuilt.
func (Policy) CanTakeEffect(path string) bool {
	return strings.HasPrefix(path, campaign.PackageRoot) && !companion.MatchString(path) && !prebuiltSource.MatchString(path)
}

// GetSGLangLimits are SGLang's own limits on SSIM and PSNR, which hold for the mean and for the worst frame.
func GetSGLangLimits(frames int) (ssim, psnr float64) {
	if frames > 1 {
		return 0.92, 24
	}
	return 0.95, 28
}
