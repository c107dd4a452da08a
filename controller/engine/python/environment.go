// Package python locates the interpreter and the installation that run a workload, and builds their environment.
package python

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/shell"
)

var (
	// TuningVariable can change what a run computes or costs, and locatingVariable what it finds. Both kinds are pinned.
	TuningVariable = regexp.MustCompile(`^(CUDA|CUBLAS|CUDNN|NCCL_|HIP_|ROCR_|SGLANG_|TOKENIZERS_|TORCH|PYTORCH_|TRITON_|FLASHINFER_|` +
		`OMP_|MKL_|KMP_|ONEDNN_|MALLOC_|GLIBC_TUNABLES)`)
	locatingVariable = regexp.MustCompile(`^(PATH|HOME|LANG|VIRTUAL_ENV|CONDA_PREFIX|XDG_CACHE_HOME)$|` +
		`^(LD_|LC_|PYTHON|NVIDIA_|HF_|HUGGINGFACE_|TRANSFORMERS_|DIFFUSERS_|OPENBLAS_|IMAGEIO_)`)
	// Runs need bytecode to import quickly, and the driver imports from its own directory.
	droppedVariable     = regexp.MustCompile(`^(PYTHONDONTWRITEBYTECODE|PYTHONSAFEPATH|PYTHONPYCACHEPREFIX|PWD|OLDPWD|SGL_DIFFUSION_\w+)$`)
	modelAccessVariable = regexp.MustCompile(`^(HF_|HUGGING|MODELSCOPE_|SGLANG_)`)
	directoryVariable   = regexp.MustCompile(`_(HOME|DIR|CACHE|ROOT)$`)
	// These name a directory even if it does not exist yet.
	hubDirectoryVariable = regexp.MustCompile(`^(HF_HOME|HF_\w+_CACHE|HUGGINGFACE_HUB_CACHE|TRANSFORMERS_CACHE|TORCH_HOME|XDG_CACHE_HOME)$`)
	pathListVariable     = regexp.MustCompile(`^(PATH|PYTHONPATH|LD_LIBRARY_PATH|LD_PRELOAD)$`)
	looksLikePath        = regexp.MustCompile(`/|\.[A-Za-z]\w*$`)
)

// PinEnvironment sorts the variables of a command typed in dir. Of those that can change a run it keeps the value if
// isSetting allows that. Of every other variable it keeps only the name.
func PinEnvironment(command shell.Command, dir string, environ []string, isSetting func(name, value string) bool) campaign.Runtime {
	runtime := campaign.Runtime{Env: campaign.Env{}}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if droppedVariable.MatchString(name) {
			continue
		}
		_, isTyped := command.Env[name]
		if isTyped {
			runtime.Typed = append(runtime.Typed, name)
		}
		changesRun := isTyped || TuningVariable.MatchString(name)
		if anchored := anchorVariable(name, value, dir); (changesRun || locatingVariable.MatchString(name)) && isSetting(name, anchored) {
			runtime.Env[name] = campaign.Scalar(anchored)
			continue
		}
		runtime.Inherited = append(runtime.Inherited, name)
		if value != "" && (changesRun || modelAccessVariable.MatchString(name) && !isSetting(name, value)) {
			runtime.Secrets = append(runtime.Secrets, name)
		}
	}
	return runtime
}

// FindInterpreter returns the path and the options of the Python that runs a command typed in dir.
func FindInterpreter(command shell.Command, dir string, runtime campaign.Runtime) ([]string, error) {
	python, err := findPython(command.Program, dir, runtime)
	return append([]string{python}, command.Options...), err
}

// anchorVariable makes the relative paths in value absolute, since runs start in an empty directory.
func anchorVariable(name, value, dir string) string {
	if strings.Contains(value, "://") {
		return value
	}
	if !pathListVariable.MatchString(name) && !directoryVariable.MatchString(name) {
		path := shell.ResolvePath(dir, value)
		if _, err := os.Stat(path); err == nil && !filepath.IsAbs(value) && looksLikePath.MatchString(value) {
			return path
		}
		return value
	}
	var kept []string
	for _, entry := range filepath.SplitList(value) {
		if entry == "" {
			continue
		}
		path := shell.ResolvePath(dir, entry)
		_, err := os.Stat(path)
		if err != nil && !strings.Contains(entry, "/") && !hubDirectoryVariable.MatchString(name) {
			path = entry // a setting, such as 1
		}
		// An entry that holds SGLang meant the user's checkout, and the locked tree takes its place.
		if name != "PYTHONPATH" || !holdsSGLang(path) {
			kept = append(kept, path)
		}
	}
	return strings.Join(kept, string(filepath.ListSeparator))
}

func holdsSGLang(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "sglang", "multimodal_gen"))
	return err == nil
}

func findPython(program, dir string, runtime campaign.Runtime) (string, error) {
	places := filepath.SplitList(string(runtime.Env["PATH"]))
	if filepath.IsAbs(program) {
		places = []string{"/"}
	} else if strings.Contains(program, "/") {
		places = []string{dir}
	}
	i := slices.IndexFunc(places, func(place string) bool {
		_, err := exec.LookPath(filepath.Join(place, program))
		return err == nil
	})
	if i < 0 {
		return "", campaign.BadInput("the command's %s was not found; activate SGLang's environment, or give the full path", program)
	}
	path := filepath.Join(places[i], program)
	if filepath.Base(program) == "sglang" {
		path = findScriptInterpreter(path)
	}
	// A version manager's shim chooses by the current directory, and runs start elsewhere.
	ask := exec.Command(path, "-c", "import sys; print(sys.executable)")
	ask.Dir, ask.Env = dir, BuildEnviron(runtime, nil)
	executable, err := ask.Output()
	if err != nil {
		return "", campaign.BadInput("%s does not run as a Python interpreter: %v", path, err)
	}
	return strings.TrimSpace(string(executable)), nil
}

var shebang = regexp.MustCompile(`^#!(/\S*python[\d.]*)\s`)

func findScriptInterpreter(script string) string {
	text, _ := os.ReadFile(script) // an unreadable script has no first line
	if match := shebang.FindSubmatch(bytes.TrimSpace(text)); match != nil {
		return string(match[1])
	}
	return filepath.Join(filepath.Dir(script), "python")
}

// BuildEnviron lists the variables of the workload's interpreter, with extra ones on top.
func BuildEnviron(runtime campaign.Runtime, extra campaign.Env) []string {
	var environ []string
	for _, name := range append(slices.Clone(runtime.Inherited), campaign.MarkVariable) {
		if value, set := os.LookupEnv(name); set {
			environ = append(environ, name+"="+value)
		}
	}
	for name, value := range campaign.Sorted(campaign.Overlay(runtime.Env, extra)) {
		environ = append(environ, name+"="+string(value))
	}
	return environ
}

// FindMissingSecret names a required variable whose value is not stored and that this process was not given.
func FindMissingSecret(runtime campaign.Runtime) string {
	for _, name := range runtime.Secrets {
		if os.Getenv(name) == "" {
			return name
		}
	}
	return ""
}

// GetImportVariables makes Python find SGLang in the checkout, and then the overlay's packages, before any installed ones.
func GetImportVariables(runtime campaign.Runtime, checkout, overlay string) campaign.Env {
	path := slices.DeleteFunc(
		[]string{filepath.Join(checkout, campaign.PackageRoot), overlay, string(runtime.Env["PYTHONPATH"])},
		func(entry string) bool { return entry == "" })
	return campaign.Env{
		"PYTHONPATH":            campaign.Scalar(strings.Join(path, string(filepath.ListSeparator))),
		"SGL_DIFFUSION_OVERLAY": campaign.Scalar(overlay),
	}
}

// FindBundledFFmpeg returns the ffmpeg that SGLang's environment brings with it, or "".
func FindBundledFFmpeg(python string) string {
	ask := exec.Command(python, "-c", "import imageio_ffmpeg; print(imageio_ffmpeg.get_ffmpeg_exe())")
	ask.Dir = "/"
	path, _ := ask.Output() // empty without the package
	return strings.TrimSpace(string(path))
}
