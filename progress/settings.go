package progress

import (
	"strconv"
	"strings"

	"sgl-diffusion-engine/campaign"
)

// ListSettings returns one fact for each kind of setting in activation, and none for an empty activation.
func ListSettings(activation campaign.Activation) (settings []Fact) {
	var flags, variables, parameters []string
	for _, word := range activation.ServerArgs {
		flags = append(flags, quoteIfAmbiguous(word))
	}
	for name, value := range campaign.Sorted(activation.Env) {
		variables = append(variables, name+"="+quoteIfAmbiguous(value))
	}
	for name, value := range campaign.Sorted(activation.SamplingParams) {
		parameters = append(parameters, name+"="+string(value))
	}
	for _, fact := range []Fact{
		{"Server flags", strings.Join(flags, " ")},
		{"Environment", strings.Join(variables, " ")},
		{"Sampling parameters", strings.Join(parameters, " ")},
	} {
		if fact.Value != "" {
			settings = append(settings, fact)
		}
	}
	return settings
}

// HasSettings reports whether activation sets anything.
func HasSettings(activation campaign.Activation) bool { return len(ListSettings(activation)) > 0 }

// DescribeDefault says whether the patch alone turns the stack on: "yes", "no", or "partly" if only some layers have settings.
func DescribeDefault(state campaign.State) string {
	if !HasSettings(state.GetCandidate(state.Top).Build.Activation) {
		return "yes"
	}
	for _, layer := range state.ListLayers(state.Top) {
		if !HasSettings(layer.Delivery.Activation) {
			return "partly"
		}
	}
	return "no"
}

// quoteIfAmbiguous quotes a value that is empty or has white space, so that it reads as one word.
func quoteIfAmbiguous(value campaign.Scalar) string {
	if value == "" || strings.ContainsAny(string(value), " \t\r\n") {
		return strconv.Quote(string(value))
	}
	return string(value)
}
