package diffusion

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/engine"
	"sgl-diffusion-engine/controller/engine/python"
	"sgl-diffusion-engine/controller/shell"
	policy "sgl-diffusion-engine/verifier/diffusion"
)

// BuildReproduction uses the offline benchmark. That adds its own value for each one that a request leaves to the model,
// and resolves only images against the manifest, so other requests get one `sglang generate` each.
func (Engine) BuildReproduction(config campaign.LaunchConfig, requests []campaign.Params, activation campaign.Activation) engine.Reproduction {
	requests = slices.Clone(requests)
	for i := range requests {
		requests[i] = campaign.Overlay(requests[i], activation.SamplingParams)
	}
	reproduction := engine.Reproduction{Files: map[string][]byte{engine.RequestsFile: formatManifest(requests)}}
	if !slices.ContainsFunc(requests, needsGenerate) {
		reproduction.Command = formatCommand(config, activation, BenchmarkPath)
		reproduction.Invocations = [][]engine.Argument{{{Text: "--request-manifest"}, {Text: engine.RequestsFile, IsFile: true}, {Text: "--save-output-dir"}, {Text: "outputs"}}}
		return reproduction
	}
	reproduction.Command = formatCommand(config, activation, "-c", "from sglang.cli.main import main; main()", "generate")
	for i, request := range requests {
		name := getRequestID(i)
		arguments := []engine.Argument{{Text: "--config"}, {Text: name + ".json", IsFile: true}, {Text: "--output-file-path"}, {Text: "outputs/" + name}}
		for _, field := range policy.InputFields {
			if paths, _ := policy.ListPaths(request, field); len(paths) > 0 {
				arguments = append(arguments, engine.Argument{Text: "--" + strings.ReplaceAll(field, "_", "-")})
				for _, path := range paths {
					arguments = append(arguments, engine.Argument{Text: path, IsFile: true})
				}
			}
			delete(request, field)
		}
		reproduction.Files[name+".json"] = append(campaign.JSON(request), '\n')
		reproduction.Invocations = append(reproduction.Invocations, arguments)
	}
	return reproduction
}

func needsGenerate(request campaign.Params) bool {
	isMissing := func(name string) bool { return !request.Has(name) }
	isOtherInput := func(name string) bool { return name != policy.ImageField && request.Has(name) }
	return slices.ContainsFunc(shapeFields, isMissing) || isMissing("guidance_scale") || slices.ContainsFunc(policy.InputFields, isOtherInput)
}

func getRequestID(index int) string { return fmt.Sprintf("prompt-%d", index+1) }

// formatManifest writes requests in the form that the benchmark's --request-manifest reads.
func formatManifest(requests []campaign.Params) []byte {
	var manifest bytes.Buffer
	for i, request := range requests {
		// A size that was left to the model must override the benchmark's own 32x32.
		sampling := campaign.Overlay(campaign.Params{"width": campaign.JSON(nil), "height": campaign.JSON(nil)}, request)
		row := campaign.Params{"request_id": campaign.JSON(getRequestID(i)), "prompt": sampling["prompt"]}
		if sampling.Has(policy.ImageField) {
			row["image_paths"] = sampling[policy.ImageField]
		}
		delete(sampling, "prompt")
		delete(sampling, policy.ImageField)
		row["sampling_params"] = campaign.JSON(sampling)
		manifest.Write(append(campaign.JSON(row), '\n'))
	}
	return manifest.Bytes()
}

func formatCommand(config campaign.LaunchConfig, activation campaign.Activation, entryPoint ...string) string {
	runtime := config.Runtime
	env := campaign.Env{}
	for name, value := range runtime.Env {
		// A variable that holds a path describes this machine, and not the result.
		if slices.Contains(runtime.Typed, name) || python.TuningVariable.MatchString(name) && !strings.Contains(string(value), "/") {
			env[name] = value
		}
	}
	env = campaign.Overlay(env, activation.Env)
	env["PYTHONPATH"] = campaign.Scalar(strings.TrimSuffix("python:"+string(env["PYTHONPATH"]), ":"))
	var words []string
	for _, name := range runtime.Typed {
		if _, isStored := env[name]; !isStored && slices.Contains(runtime.Secrets, name) {
			words = append(words, fmt.Sprintf(`%s="$%[1]s"`, name))
		}
	}
	for name, value := range campaign.Sorted(env) {
		words = append(words, name+"="+shell.Quote(string(value)))
	}
	interpreter := append([]string{filepath.Base(runtime.Python[0])}, runtime.Python[1:]...)
	args := campaign.ConvertToStrings(campaign.OverrideFlags(config.Workload.ServerArgs, activation.ServerArgs))
	return strings.Join(append(words, shell.QuoteAll(slices.Concat(interpreter, entryPoint, args))), " ")
}
