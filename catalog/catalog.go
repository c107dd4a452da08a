// Package catalog knows the methods of each technique and the GPUs' data sheets, and ranks methods for a campaign.
package catalog

import (
	"embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"sgl-diffusion-engine/campaign"
)

// Method is one way to make a model faster.
type Method struct {
	ID   string `json:"id"` // the technique, a dot and a name
	Does string `json:"does"`
	// ActsOn lists the time that it can shorten: a stage's role, or a role and a class of work, as in denoise.gemm.
	ActsOn []string `json:"acts_on"`
	// Removes is an estimate of the most that it takes away of that time.
	Removes   float64  `json:"removes"`
	Needs     Needs    `json:"needs,omitzero"`
	Schedule  Schedule `json:"schedule,omitzero"`
	Conflicts []string `json:"conflicts,omitempty"`
	// RuledOutBy names the conditions on SGLang's settings under which it cannot act.
	RuledOutBy []string `json:"ruled_out_by,omitempty"`

	// A method that SGLang has no Switch for is an edit, which starts at Source.
	Switch *campaign.Activation `json:"switch,omitempty"`
	Source string               `json:"source,omitempty"`
	// Fill names the rule by which Route completes Switch for a workload.
	Fill string `json:"fill,omitempty"`

	Log        string     `json:"log,omitempty"` // what SGLang prints when it is on
	Engagement string     `json:"engagement"`
	Risk       string     `json:"risk"`
	Published  *Published `json:"published,omitempty"`
}

// Needs are what a method cannot do without.
type Needs struct {
	GPU        bool    `json:"gpu,omitempty"`
	GPUs       int     `json:"gpus,omitempty"`
	Capability float64 `json:"capability,omitempty"` // the least, on CUDA
	// Architectures are the only major capabilities that will do.
	Architectures []int `json:"architectures,omitempty"`
	// Capabilities are the only exact capabilities that will do.
	Capabilities []float64 `json:"capabilities,omitempty"`
	// Packages are importable top-level Python modules.
	Packages []string `json:"packages,omitempty"`
	Traits   []string `json:"traits,omitempty"` // video, guidance
	// Models and ExcludedModels are substrings of the model's name or of its pipeline config's class. Case and punctuation are ignored.
	Models         []string `json:"models,omitempty"`
	ExcludedModels []string `json:"excluded_models,omitempty"`
	// Offloaded names a component that must be offloaded in any way, and Streamed one that must be offloaded by layer.
	Offloaded string `json:"offloaded,omitempty"`
	Streamed  string `json:"streamed,omitempty"`
}

// Published is a gain that somebody else reports.
type Published struct {
	Gain   string `json:"gain"`
	Source string `json:"source"`
}

// Technique is the method's family.
func (m Method) Technique() campaign.Technique {
	family, _, _ := strings.Cut(m.ID, ".")
	return campaign.Technique(family)
}

//go:embed methods/*.json
var files embed.FS

// Methods lists them all, by technique.
var Methods = sync.OnceValue(func() (methods []Method) {
	for _, technique := range campaign.Techniques {
		var family []Method
		data, _ := files.ReadFile("methods/" + string(technique) + ".json") // a missing file fails below
		if err := json.Unmarshal(data, &family); err != nil {
			panic(fmt.Sprint(technique, err))
		}
		methods = append(methods, family...)
	}
	return methods
})

// ListOptionalModules returns the sorted top-level Python modules that some method needs.
func ListOptionalModules() (modules []string) {
	for _, method := range Methods() {
		modules = append(modules, method.Needs.Packages...)
	}
	slices.Sort(modules)
	return slices.Compact(modules)
}

// unlistedVariable is read by SGLang from os.environ, and so is absent from its table of variables.
const unlistedVariable = "SGLANG_TORCH_COMPILE_MODE"

// ListUnsupportedMethods maps each method that a commit cannot serve to what it is missing.
func ListUnsupportedMethods(capabilities campaign.Capabilities, hasPath func(path string) bool) map[string]string {
	missing := map[string]string{}
	for _, method := range Methods() {
		if method.Source != "" && !hasPath(method.Source) {
			missing[method.ID] = method.Source
		}
		if method.Switch == nil {
			continue
		}
		for _, flag := range campaign.ParseFlags(method.Switch.ServerArgs) {
			if values, known := capabilities.Flags[flag.Name]; !known || len(values) > 0 && !slices.Contains(values, flag.Values[0]) {
				missing[method.ID] = "--" + strings.ReplaceAll(flag.Name, "_", "-") + " " + flag.Values[0]
			}
		}
		for name := range campaign.Sorted(method.Switch.SamplingParams) {
			if !slices.Contains(capabilities.Sampling, name) {
				missing[method.ID] = name
			}
		}
		for name := range campaign.Sorted(method.Switch.Env) {
			if !slices.Contains(capabilities.Variables, name) && name != unlistedVariable {
				missing[method.ID] = name
			}
		}
	}
	return missing
}
