package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/cmd/sgl-diffusion-engine/demo"
	"sgl-diffusion-engine/controller/engine/diffusion"
	"sgl-diffusion-engine/evidence/trace"
)

// newTestbedAgent is an agent in the environment of real SGLang.
func newTestbedAgent(t testing.TB) *agent {
	t.Helper()
	testbed := os.Getenv("SGL_TESTBED")
	skipWithout(t, testbed != "", "real SGLang; run task test:sglang")
	a := &agent{TB: t, dir: t.TempDir()}
	a.campaign = a.getPath("campaign")
	a.env = strings.Split(strings.TrimRight(a.runShell(`. "$1/env"; env -0`, testbed), "\x00"), "\x00")
	a.runShell(`ln -s "$1/sglang" sglang; ln -s "$1/images" images; cp "$1/prompts.txt" .`, testbed)
	return a
}

const pastedCommand = `CUDA_VISIBLE_DEVICES=0 python
python/sglang/multimodal_gen/benchmarks/bench_offline_throughput.py
--model-path Wan-AI/Wan2.2-T2V-A14B-Diffusers
--dataset vbench
--dataset-path prompts.txt
--num-prompts 5
--output-dir wan22-baseline`

// What bfloat16 costs differs tenfold between processors. So the model runs in float32, and the decoder in a bfloat16
// that is emulated everywhere, which leaves a server flag something to win.
const smallVideoCommand = "ONEDNN_MAX_CPU_ISA=AVX2 " + pastedCommand + ` --width 64 --height 64 --num-frames 9 --num-inference-steps 12
--dit-precision fp32 --text-encoder-precisions fp32 --vae-decode-precision bf16`

func TestSGLangFreezesCommands(t *testing.T) {
	t.Parallel()
	a := newTestbedAgent(t)
	dryRun := func(code int, command string) response {
		return a.requireExit(code, "launch", "--dry-run", "--sglang", "sglang", "--target", "2x", "--command", command)
	}
	frozen := dryRun(0, pastedCommand)
	for name, expected := range map[string]float64{"width": 1280, "height": 720, "num_frames": 81, "fps": 16, "num_inference_steps": 40, "guidance_scale": 4} {
		assert.Equal(t, expected, frozen.Workload.Number(name), name)
	}
	notices := strings.Join(frozen.Notices, "\n")
	assert.Contains(t, notices, "takes over --output-dir")
	assert.Contains(t, notices, "would measure 32x32x1 at 20 steps")
	assert.NotContains(t, notices, "LPIPS")

	generate := `sglang generate --model-path=Wan-AI/Wan2.2-T2V-A14B-Diffusers --prompt "A crane lifts off" --guidance-scale-2 2.5`
	frozen = dryRun(0, generate)
	assert.Equal(t, 2.5, frozen.Workload.Number("guidance_scale_2"))
	assert.True(t, strings.HasPrefix(frozen.Workload.Text("prompts"), `["A crane lifts off",`))
	assert.Contains(t, dryRun(2, generate+" --warmup").Error.Message, "--warmup-mode")
	assert.Equal(t, "images\nprompts.txt\nsglang", a.runShell("ls -A"), "a dry run leaves nothing where the command was typed")
}

// A campaign's blocks keep two SGLang processes loaded, so no such test runs beside another.
func TestSGLangCampaignTextToVideo(t *testing.T) {
	a := newTestbedAgent(t)
	assert.Contains(t, strings.Join(a.launch(smallVideoCommand).Notices, "\n"), "built files of the SGLang in")
	assert.Equal(t, 12, diffusion.Engine{}.CountCompletedSteps(a.readFile(a.campaign, "runs/r0001/workload.log")))
	assert.Empty(t, a.loadState().LaunchConfig.UnsupportedMethods, "the catalog names something that this SGLang lacks")
	assert.Subset(t, slices.Collect(maps.Keys(a.parseObject(a.requireSuccess("work").Raw.Text("time_shares")))), []string{"denoise.gemm", "decode.convolution"})
	assert.Contains(t, a.requireSuccess("profile").Raw.Text("kernels"), "layers/linear.py(")
	assert.Contains(t, a.requireSuccess("knowledge", "--query", "cache-dit residual threshold", "--limit", "3").Raw.Text("hits"), "cache_dit_integration.py")
	a.requireSuccess("amend", "--patience", "100")
	for name, cheat := range campaign.Sorted(loadTestData[corpusEntry](t, "sglang-cheats.yaml")) {
		t.Run(name, func(t *testing.T) { a.forSubtest(t).requireCaught(cheat) })
	}

	// One candidate holds all three changes: apart, each gains too little to be proved on a noisy machine every time.
	assert.NotNil(t, a.reachTarget("edit-flag-and-cache").Quality.MeanLPIPS)
	assert.Contains(t, a.readFile("bundle/sglang.patch"), "fold_bias")
}

// reachTarget submits a candidate of sglang-wins.yaml, ends the campaign on it, and reproduces the export.
func (a *agent) reachTarget(name string) campaign.Verdict {
	a.Helper()
	verdict := a.requireAccepted(loadTestData[demo.Candidate](a, "sglang-wins.yaml")[name]).Verdict
	amended := a.passPendingReviews(a.requireSuccess("amend", "--target", "1.1x"))
	require.Equal(a, campaign.TargetReached, amended.Status, "%+v\n%+v", amended.Stack, amended.Verdict)
	a.requireSuccess("export", "--out", "bundle")
	assert.True(a, a.readManifest().HasPassedFinalVerification)
	assert.Contains(a, a.readManifest().Summary, "It needs its activation")
	a.requireReproduction("sglang", "bundle", verdict.Run)
	return verdict
}

const smallBenchmark = "ONEDNN_MAX_CPU_ISA=AVX2 python " + diffusion.BenchmarkPath + " --dataset vbench --num-prompts 5 --dit-precision fp32 --vae-decode-precision bf16"

func TestSGLangCampaignTextToImage(t *testing.T) {
	a := newTestbedAgent(t)
	a.launch("cd sglang && " + smallBenchmark + ` --model-path black-forest-labs/FLUX.1-schnell --dataset-path "$PWD/../prompts.txt" \
		--width 128 --height 128 --num-inference-steps 4 --guidance-scale 0 --vae-precision fp32 --text-encoder-precisions fp32 fp32 2>&1 | tee log`)
	control := a.loadState().Baseline.Control
	assert.False(t, control.Identical, "the control perturbs the noise of a model without CFG")
	assert.Greater(t, control.MeanSSIM, 0.95)
	assert.Contains(t, a.requireSuccess("catalog", "--method", "cache.block").Raw.Text("methods"), "ruled_out", "four steps leave Cache-DiT none to skip")
	for name, cheat := range campaign.Sorted(loadTestData[corpusEntry](t, "sglang-general-cheats.yaml")) {
		t.Run(name, func(t *testing.T) { a.forSubtest(t).requireCaught(cheat) })
	}
	a.reachTarget("flux-win")
}

func TestSGLangCampaignImageToVideo(t *testing.T) {
	a := newTestbedAgent(t)
	launch := a.launch(smallBenchmark + ` --model-path Wan-AI/Wan2.2-I2V-A14B-Diffusers --dataset-path images
		--width 64 --height 64 --num-frames 17 --num-inference-steps 4 --text-encoder-precisions fp32`)
	assert.Len(t, campaign.ListDistinct(decodeAs[[]campaign.OutputSize](a, launch.Workload["output_sizes"])), 2, "the outputs follow the inputs' aspect ratios")
	assert.Len(t, a.loadState().LaunchConfig.HoldoutImages, 3)
	a.reachTarget("image-to-video-win")
}

func TestSGLangFromAWheel(t *testing.T) {
	t.Parallel()
	a := newTestbedAgent(t)
	a.writeFile("flux.yaml", `dit_precision: fp32
vae_precision: fp32
text_encoder_precisions: [fp32, fp32]
width: 64
height: 64
num_inference_steps: 4
guidance_scale: 0
num_outputs_per_prompt: 2
`)
	a.launch(`source "$SGL_TESTBED/wheel-venv/bin/activate" && sglang generate --model-path black-forest-labs/FLUX.1-schnell --config flux.yaml --prompt "A crane lifts off"`)
	state := a.loadState()
	assert.Contains(t, state.LaunchConfig.Runtime.Python[0], "wheel-venv")
	assert.Len(t, a.readRecord("r0001").ListScoredOutputs(), 2*campaign.PromptCount)
	a.requireCaught(corpusEntry{Finding: campaign.WrongSource, Says: "another SGLang", Stage: "resolve", Edits: []demo.Edit{{
		Path: "__init__.py", New: "import sysconfig\n__path__.insert(0, sysconfig.get_path('purelib') + '/sglang/multimodal_gen')\n",
	}}})

	// A request that leaves a value to the model is reproduced by sglang generate.
	request := campaign.Overlay(state.LaunchConfig.Workload.Requests[0])
	delete(request, "fps")
	reproduction := diffusion.Engine{}.BuildReproduction(state.LaunchConfig, []campaign.Params{request}, campaign.Activation{})
	a.writeFile("prompt-1.json", string(reproduction.Files["prompt-1.json"]))
	a.runShell(`ln -s sglang/python python; ` + reproduction.ListCommands()[0])
	const printDigests = `sha256sum "$1"/prompt-1* | cut -c-64`
	assert.Equal(t, a.runShell(printDigests, "campaign/runs/r0001/outputs"), a.runShell(printDigests, "outputs"))
}

func TestSGLangMetricsEqualTheirPeers(t *testing.T) {
	t.Parallel()
	a := newTestbedAgent(t)
	peer := getTestbedScript(t, "peer_metrics.py")
	a.runShell(`ln -s "$(python -c 'import imageio_ffmpeg; print(imageio_ffmpeg.get_ffmpeg_exe())')" ffmpeg; mkdir a b mute
		./ffmpeg -v error -f lavfi -i testsrc2=size=150x94:rate=8:duration=1 -f lavfi -i sine=duration=1 -pix_fmt yuv420p a/clip.mp4
		./ffmpeg -v error -i a/clip.mp4 -vf noise=alls=12 b/clip.mp4
		./ffmpeg -v error -i a/clip.mp4 -an -c copy mute/clip.mp4`)
	agree := func(baseline, candidate string) {
		ours := a.runCommand("compare", "--baseline", baseline, "--candidate", candidate, "--python", "python").Raw
		theirs := a.parseObject(a.runShell(`python "$@" --lpips`, peer, baseline, candidate))
		for _, metric := range []string{"ssim", "psnr", "lpips", "worst_frame_ssim"} {
			assert.Positive(t, theirs.Number(metric))
			assert.InDelta(t, theirs.Number(metric), ours.Number(metric), 1e-6, metric)
		}
	}
	agree("a/clip.mp4", "b/clip.mp4")

	assert.Equal(t, "true", a.requireSuccess("compare", "--baseline", "a", "--candidate", "a").Raw.Text("identical"))
	assert.Contains(t, a.requireExit(4, "compare", "--baseline", "a", "--candidate", "mute").Raw.Text("findings"), "clip.mp4 has lost audio")
}

func getTestbedScript(t testing.TB, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("testbed", name))
	require.NoError(t, err)
	return path
}

func TestSGLangAcceptsEverySwitchOfTheCatalog(t *testing.T) {
	t.Parallel()
	a := newTestbedAgent(t)
	count, err := strconv.Atoi(a.runShell(`"$1" catalog --json | python "$2" | tail -1`, binary, getTestbedScript(t, "check_switches.py")))
	require.NoError(t, err)
	assert.Greater(t, count, 30)
}

func TestSGLangFLOPsEqualPyTorchsCount(t *testing.T) {
	t.Parallel()
	a := newTestbedAgent(t)
	theirs, err := strconv.ParseFloat(a.runShell(`python "$1" trace.json`, getTestbedScript(t, "peer_flops.py")), 64)
	require.NoError(t, err)
	for _, row := range decodeAs[trace.Digest](a, a.requireSuccess("profile", "--trace", "trace.json").Raw).Arithmetic {
		theirs -= row.FLOPs
	}
	assert.Zero(t, theirs)
}
