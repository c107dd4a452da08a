package diffusion

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/engine"
	"sgl-diffusion-engine/controller/engine/python"
	"sgl-diffusion-engine/evidence/media"
	"sgl-diffusion-engine/evidence/runlog"
)

const importsScript = `import sglang, sglang.multimodal_gen.runtime.entrypoints.diffusion_generator
from sglang.multimodal_gen.runtime.platforms import current_platform
print("\n" + current_platform.device_type, sglang.__file__)`

// checkImports imports what the driver needs, from a checkout if there is one, and writes nothing there.
func checkImports(runtime campaign.Runtime, checkout string) (platform, source string, err error) {
	var env campaign.Env
	if checkout != "" {
		env = python.GetImportVariables(runtime, checkout, "")
	}
	var stderr bytes.Buffer
	command := exec.Command(runtime.Python[0], slices.Concat(runtime.Python[1:], []string{"-B", "-c", importsScript})...)
	command.Dir, command.Env, command.Stderr = "/", python.BuildEnviron(runtime, env), &stderr
	output, err := command.Output()
	if err != nil {
		return "", "", errors.New(runlog.GetLastLines(err.Error()+"\n"+stderr.String(), 1))
	}
	platform, source, _ = strings.Cut(runlog.GetLastLines(string(output), 1), " ")
	if !strings.HasPrefix(source, checkout) {
		err = errors.New("SGLang is imported from " + source + ", and not from the checkout")
	}
	return platform, source, err
}

// lpipsProbeSide is the side of the frames with which LPIPS is tested.
const lpipsProbeSide = 64

func newLPIPS(runtime campaign.Runtime) *media.LPIPS {
	return &media.LPIPS{Python: runtime.Python, Env: python.BuildEnviron(runtime, nil)}
}

// CheckInstallation implements engine.Engine.
func (Engine) CheckInstallation(runtime campaign.Runtime, checkout string) (platform string, checks []engine.Check) {
	platform, source, importErr := checkImports(runtime, checkout)
	version, ffmpegErr := exec.Command(cmp.Or(runtime.FFmpeg, python.FindBundledFFmpeg(runtime.Python[0]), "ffmpeg"), "-version").Output()
	ffmpeg, _, _ := strings.Cut(string(version), " Copyright")
	lpips := newLPIPS(runtime)
	defer lpips.Close()
	return platform, []engine.Check{
		{
			Name: "sglang", Detail: fmt.Sprintf("%s imports, on %s", source, platform), Err: importErr,
			Fix: `Install the diffusion dependencies of this commit: pip install -e "python[diffusion]" in its checkout.`,
		},
		{Name: "ffmpeg", Detail: ffmpeg, Err: ffmpegErr, Fix: "Video needs it: pip install imageio-ffmpeg.", IsOptional: true},
		{
			Name: "lpips", Detail: "it gives a distance", Err: lpips.Check(lpipsProbeSide, lpipsProbeSide), IsOptional: true,
			Fix: "pip install lpips, and let it download AlexNet once. Without it, lossy methods must meet the limits of lossless.",
		},
	}
}
