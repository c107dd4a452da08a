package progress

import (
	"cmp"
	"fmt"
	"strings"

	"sgl-diffusion-engine/campaign"
)

// Fact is one row of a claim's scope.
type Fact struct{ Name, Value string }

// ListScopeFacts returns the conditions under which the results were measured.
func ListScopeFacts(state campaign.State) []Fact {
	config := state.LaunchConfig
	devices := "CPU; the results do not apply to a GPU"
	if config.Runtime.Platform != campaign.CPU {
		devices = DescribeDevices(config)
	}
	facts := []Fact{
		{"Model", config.Workload.Model}, {"Devices", devices}, {"Machine", config.Machine}, {"SGLang commit", config.Commit},
		{"Workload", formatShapes(state)},
	}
	if sizes := state.Observed.OutputSizes; len(sizes) > 0 {
		facts = append(facts, Fact{"Output sizes", formatOutputSizes(sizes)})
	}
	average := "mean latency over the benchmark prompts"
	if count := len(config.Workload.Scenarios); count > 1 {
		average = fmt.Sprintf("weighted geometric mean of the latencies of %d scenarios", count)
	}
	return append(facts,
		Fact{"Server flags", strings.Join(campaign.ConvertToStrings(config.Workload.ServerArgs), " ")},
		Fact{"Timing", average + ", one request at a time after warm-up, including saving the output"},
		Fact{"Quality accepted", string(state.SearchConfig.Quality)})
}

// DescribeDevices returns the count and model of the devices, as in "2 × NVIDIA H100".
func DescribeDevices(config campaign.LaunchConfig) string {
	if config.Runtime.Platform == campaign.CPU {
		return "CPU"
	}
	return fmt.Sprintf("%d × %s", max(1, len(config.Runtime.Devices)), cmp.Or(config.Sheet.Name, config.Runtime.Platform))
}

// formatShapes lists each distinct shape of the requests with its seeds. Width and height are the observed ones, if
// known, since a model may derive them from an input image.
func formatShapes(state campaign.State) string {
	var shapes []string
	seedsByShape := map[string][]string{}
	for index, request := range state.LaunchConfig.Workload.Requests {
		if sizes := state.Observed.OutputSizes; index < len(sizes) {
			request = campaign.Overlay(request, campaign.Params{"width": campaign.JSON(sizes[index].Width), "height": campaign.JSON(sizes[index].Height)})
		}
		var values []string
		for _, name := range []string{"width", "height", "num_frames", "fps", "num_inference_steps", "guidance_scale"} {
			values = append(values, name+" "+formatRequestValue(request, name))
		}
		shape := strings.Join(values, ", ")
		shapes = append(shapes, shape)
		seedsByShape[shape] = append(seedsByShape[shape], formatRequestValue(request, "seed"))
	}
	shapes = campaign.ListDistinct(shapes)
	for index, shape := range shapes {
		shapes[index] += ", seed " + strings.Join(campaign.ListDistinct(seedsByShape[shape]), " or ")
	}
	return strings.Join(shapes, "; ")
}

func formatRequestValue(request campaign.Params, name string) string {
	if !request.Has(name) {
		return "(model default)"
	}
	return request.Text(name)
}

func formatOutputSizes(sizes []campaign.OutputSize) string {
	var texts []string
	for _, size := range campaign.ListDistinct(sizes) {
		text := fmt.Sprintf("%d × %d", size.Width, size.Height)
		if size.FrameCount > 1 {
			text += fmt.Sprintf(" (%d frames)", size.FrameCount)
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, ", ")
}
