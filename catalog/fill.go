package catalog

import (
	"fmt"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
)

// The values of Method.Fill.
const (
	fillGraphShape = "graph_shape" // the workload's shape and a resident transformer
	fillDegree     = "degree"      // the switch's one flag takes the GPU count
	fillCFGLayout  = "cfg_layout"  // two CFG branches, each on half of the GPUs
)

// layoutSettings divide the GPUs between the kinds of parallelism.
var layoutSettings = []string{
	"tp_size", "sp_degree", "ulysses_degree", "ring_degree", "kv_gather_degree", "enable_cfg_parallel", "cfg_parallel_size", "cfg_parallel_degree",
}

func hasLayoutFlag(args []campaign.Scalar) bool {
	return slices.ContainsFunc(campaign.ParseFlags(args), func(flag campaign.Flag) bool { return slices.Contains(layoutSettings, flag.Name) })
}

func formatArgs(format string, values ...any) (args []campaign.Scalar) {
	for word := range strings.FieldsSeq(fmt.Sprintf(format, values...)) {
		args = append(args, campaign.Scalar(word))
	}
	return args
}

// getCoreSwitch returns the settings that identify a method on this workload.
func (c routingContext) getCoreSwitch(method Method) campaign.Activation {
	if method.Fill != fillDegree {
		return *method.Switch
	}
	return campaign.Activation{ServerArgs: formatArgs("%s %d", method.Switch.ServerArgs[0], max(2, c.countReplicaGPUs()))}
}

// hasSwitch reports whether activation turns a method on. Any parallel degree above 1 counts.
func hasSwitch(activation campaign.Activation, method Method) bool {
	switch {
	case method.Switch == nil:
		return false
	case method.Fill == fillDegree:
		return listSettings(activation).getNumber(campaign.ParseFlags(method.Switch.ServerArgs)[0].Name) > 1
	}
	return activation.Contains(*method.Switch)
}

// fillSwitch returns a method's switch with every further flag that it needs on this workload, or nil if it has none.
func (c routingContext) fillSwitch(method Method) *campaign.Activation {
	if method.Fill == "" {
		return method.Switch
	}
	filled := c.getCoreSwitch(method)
	further := c.listLayoutArgs(method)
	if method.Fill == fillGraphShape {
		further = c.listGraphArgs()
	}
	// The core flags come first, and keep their values.
	filled.ServerArgs = campaign.OverrideFlags(campaign.OverrideFlags(filled.ServerArgs, further), filled.ServerArgs)
	return &filled
}

// listGraphArgs makes SGLang capture the scored shapes instead of the model's default one.
func (c routingContext) listGraphArgs() []campaign.Scalar {
	sizes := c.state.Observed.OutputSizes
	if len(sizes) == 0 {
		sizes = []campaign.OutputSize{{Width: int(c.baseline.getNumber("width")), Height: int(c.baseline.getNumber("height"))}}
	}
	var resolutions []string
	for _, size := range sizes {
		resolutions = append(resolutions, fmt.Sprintf("%dx%d", size.Width, size.Height))
	}
	args := formatArgs("--dit-layerwise-offload false --dit-cpu-offload false")
	if sizes[0].Width > 0 && sizes[0].Height > 0 {
		args = append(args, formatArgs("--warmup-resolutions %s", strings.Join(campaign.ListDistinct(resolutions), " "))...)
	}
	frameCount := int(c.baseline.getNumber("num_frames"))
	if frameCount <= 1 {
		frameCount = sizes[0].FrameCount
	}
	if frameCount > 1 {
		args = append(args, formatArgs("--warmup-num-frames %d", frameCount)...)
	}
	return args
}

// listLayoutArgs replaces an explicit layout, whose degrees would no longer multiply to the GPU count.
// Without an explicit one SGLang derives the other degrees.
func (c routingContext) listLayoutArgs(method Method) []campaign.Scalar {
	if !hasLayoutFlag(c.current.ServerArgs) {
		return nil
	}
	const layout = "--tp-size 1 --sp-degree %d --ulysses-degree %d --ring-degree 1 --kv-gather-degree 1 --cfg-parallel-size %d"
	gpuCount := c.countReplicaGPUs()
	switch {
	case method.Fill == fillCFGLayout:
		return formatArgs(layout, gpuCount/2, gpuCount/2, 2)
	case method.Switch.ServerArgs[0] == "--tp-size":
		return formatArgs(layout, 1, 1, 1)
	}
	return formatArgs(layout, gpuCount, 1, 1)
}
