package diffusion

import (
	"path/filepath"
	"strings"

	"sgl-diffusion-engine/campaign"
)

// cacheVariables are emptied for every run. SGLang keys converted weights by checkpoint and not by code,
// so one candidate could poison the next.
var cacheVariables = []string{
	"SGLANG_DIFFUSION_CACHE_ROOT", "SGLANG_DIFFUSION_HOST_SPILL_DIR", "SGLANG_CACHE_DIR", "SGLANG_JIT_CACHE_DIR", "SGLANG_PERF_LOG_DIR",
	"TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "TORCH_EXTENSIONS_DIR", "FLASHINFER_WORKSPACE_BASE", "TVM_FFI_CACHE_DIR",
}

// GetPrivateVariables gives a process caches of its own under dir, whose path must hold no space.
func GetPrivateVariables(dir string) campaign.Env {
	// Without SPT_NOENV a worker that sets its title wipes the mark by which a stray process is found.
	env := campaign.Env{"SPT_NOENV": "1", "PYTHONUNBUFFERED": "1", "SGLANG_DIFFUSION_STAGE_LOGGING": "1"}
	for _, name := range cacheVariables {
		env[name] = campaign.Scalar(filepath.Join(dir, strings.ToLower(name)))
	}
	return env
}
