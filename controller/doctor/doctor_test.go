package doctor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/device"
	"sgl-diffusion-engine/controller/engine"
)

// TestMain acts as an NVML sampler without a driver when the device package starts this binary.
func TestMain(m *testing.M) {
	if slices.Contains(os.Args[1:], device.SamplerCommand) {
		fmt.Fprintln(os.Stderr, "no driver")
		os.Exit(1)
	}
	m.Run()
}

type stubEngine struct{ engine.Engine }

func (stubEngine) CheckInstallation(campaign.Runtime, string) (string, []engine.Check) {
	return "cpu", []engine.Check{
		{Name: "sglang", Err: errors.New("not importable"), Fix: "Install SGLang."},
		{Name: "lpips", Err: errors.New("not importable"), Fix: "Install lpips.", IsOptional: true},
		{Name: "ffmpeg", Detail: "version 7", Fix: "Install ffmpeg."},
	}
}

func TestRunContinuesAfterAFailedCheck(t *testing.T) {
	dir := t.TempDir()
	runtime := campaign.Runtime{Python: []string{filepath.Join(dir, "python")}}
	checks := RunChecks(Subject{Engine: stubEngine{}, Runtime: runtime, Dir: filepath.Join(dir, "new/campaign")})
	results := map[string]string{}
	for _, check := range checks {
		results[check.Name] = check.Result
		assert.Equal(t, check.Result == OK, check.Fix == "", "%s has a fix only if it did not pass", check.Name)
	}
	assert.Subset(t, results, map[string]string{"git": OK, "python": Failed, "sglang": Failed, "lpips": Warning, "ffmpeg": OK, "nvml": OK})
	assert.Contains(t, []string{OK, Warning}, results["disk"])
}

func TestMissingNVMLFailsOnlyOnCUDA(t *testing.T) {
	for platform, expected := range map[string]string{campaign.CUDA: Failed, "": Warning, "cpu": OK} {
		assert.Equal(t, expected, checkNVML(platform).Result, platform)
	}
	assert.Equal(t, "NVML: no driver", checkNVML(campaign.CUDA).Detail)
}
