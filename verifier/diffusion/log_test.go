package diffusion

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/catalog"
	"sgl-diffusion-engine/catalog/switches"
	"sgl-diffusion-engine/evidence/runlog"
)

func FuzzLog(f *testing.F) {
	f.Add("\x1b[91m[01-05 18:03:08] Loaded vae: Wan (native version)\rUsing diffusers backend\n  File \"/a/python/sglang/x.py\"\nValueError: x")
	f.Add("\x1b[Using diffusers backend") // a colour code that was cut short
	f.Fuzz(func(t *testing.T, log string) {
		assert.Empty(t, switches.ListAttentionFallbacks(log, log), "what the baseline logs too is no finding")
		assert.LessOrEqual(t, len(ListPipelineFallbacks(log)), len(pipelineFallbacks))
		assert.LessOrEqual(t, len(ListComponents(log)), len(log))
		assert.NotContains(t, runlog.FindFirstException(log), "\n")
		assert.NotContains(t, runlog.FormatTracebackTail(log), "\r")
	})
}

func TestMeasurementVariablesAreFrozen(t *testing.T) {
	env := campaign.Env{"PYTHONDONTWRITEBYTECODE": "", "SGLANG_DIFFUSION_SYNC_STAGE_PROFILING": "0", "SGLANG_TORCH_COMPILE_MODE": "default"}
	assert.Equal(t, []string{"PYTHONDONTWRITEBYTECODE", "SGLANG_DIFFUSION_SYNC_STAGE_PROFILING"}, ListFrozenSettings(campaign.Activation{Env: env}))
}

func TestPrebuiltSourcesCannotTakeEffect(t *testing.T) {
	for path, expected := range map[string]bool{
		"python/sglang/kernels/aot/csrc/norm.cu": false, "python/sglang/srt/tree/src/lib.rs": false, "python/sglang/srt/tree/Cargo.toml": false,
		"python/sglang/kernels/jit/csrc/norm.cuh": true, "python/sglang/kernels/ops/aot_loader.py": true,
	} {
		assert.Equal(t, expected, Policy{}.CanTakeEffect(path), path)
	}
}

func TestNoSwitchOfTheCatalogIsFrozen(t *testing.T) {
	for _, method := range catalog.Methods() {
		if method.Switch != nil {
			assert.Empty(t, ListFrozenSettings(*method.Switch), method.ID)
		}
	}
}
