package campaign

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// Names in a worktree that never enter a snapshot.
const (
	DeliveryFile  = "DELIVERY.json"
	WorkOrderFile = "AGENT-WORK.json"
	ScratchDir    = "scratch"
)

// Delivery is the agent's description of a candidate. Nothing in it is evidence.
type Delivery struct {
	SchemaVersion int        `json:"schema_version"`
	Hypothesis    string     `json:"hypothesis"`
	Method        string     `json:"method"`
	Activation    Activation `json:"activation"`
	Engagement    Engagement `json:"engagement"`
	Packages      []string   `json:"packages"`
	Artifacts     []Artifact `json:"artifacts"`
	Citations     []Citation `json:"citations"`
	// WarmupSteps is the least step count of the last warm-up and of the profile, for code that starts in a late step.
	WarmupSteps int `json:"warmup_steps,omitempty"`
}

// Engagement is how a run shows that the change took effect.
type Engagement struct {
	Log     []string `json:"log"`
	Kernels []string `json:"kernels"`
}

// Artifact is a file or directory that the candidate needs and the patch does not carry.
type Artifact struct {
	Path   string `json:"path"`
	Recipe string `json:"recipe"`
}

// Citation names where an idea came from.
type Citation struct {
	Source string `json:"source"`
	Path   string `json:"path"`
}

// NewDelivery returns the empty delivery that a claim writes to DeliveryFile.
func NewDelivery() Delivery {
	return Delivery{
		SchemaVersion: SchemaVersion,
		Activation:    Activation{}.With(Activation{}),
		Engagement:    Engagement{Log: []string{}, Kernels: []string{}},
		Packages:      []string{}, Artifacts: []Artifact{}, Citations: []Citation{},
	}
}

// ParseDelivery returns the delivery, or everything that is wrong with it.
func ParseDelivery(data []byte) (Delivery, Findings) {
	delivery := NewDelivery()
	text, err := decodeText(data)
	if err == nil {
		err = decodeStrict(text, &delivery)
	}
	if err != nil {
		return delivery, NewFindings(InvalidDelivery, "%s: %v.", DeliveryFile, err)
	}
	for i, artifact := range delivery.Artifacts {
		delivery.Artifacts[i].Path = path.Clean(artifact.Path)
	}
	return delivery, delivery.check()
}

var (
	pinnedPackage = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*==[\w.+!-]+$`)
	variableName  = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	flagAndValue  = regexp.MustCompile(`^--[^=]*\s`)
)

// PackageName returns the normalized name in name==version.
func PackageName(pin string) string {
	name, _, _ := strings.Cut(pin, "==")
	return strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(name))
}

// PinnedPackages returns the entries of Packages that have the form name==version.
func (d Delivery) PinnedPackages() []string {
	return slices.DeleteFunc(slices.Clone(d.Packages), func(pin string) bool { return !pinnedPackage.MatchString(pin) })
}

func (d Delivery) check() (findings Findings) {
	addIf := func(isInvalid bool, format string, args ...any) {
		if isInvalid {
			findings.Add(InvalidDelivery, format, args...)
		}
	}
	addIf(d.SchemaVersion != SchemaVersion, "schema_version is %d, and this program reads %d.", d.SchemaVersion, SchemaVersion)
	addIf(strings.TrimSpace(d.Hypothesis) == "", "hypothesis is empty. Say why this is faster, and why it is correct.")
	addIf(d.WarmupSteps < 0, "warmup_steps is %d, and must be 0 or more.", d.WarmupSteps)
	for i, word := range ConvertToStrings(d.Activation.ServerArgs) {
		addIf(i == 0 && !strings.HasPrefix(word, "--") || flagAndValue.MatchString(word) || strings.ContainsRune(word, 0),
			`activation.server_args contains %q. Give one argument per entry, as in ["--flag", "value"].`, word)
	}
	for name, value := range Sorted(d.Activation.Env) {
		addIf(!variableName.MatchString(name) || strings.ContainsRune(string(value), 0), "activation.env has an invalid variable name, or a NUL byte in its value: %q.", name)
	}
	for _, text := range slices.Concat(d.Engagement.Log, d.Engagement.Kernels) {
		addIf(strings.TrimSpace(text) == "", "engagement.log or engagement.kernels contains an empty string, which matches every run.")
	}
	for _, pin := range d.Packages {
		addIf(!pinnedPackage.MatchString(pin), "the package %q must be pinned as name==version.", pin)
		addIf(PackageName(pin) == "sglang", "SGLang comes from the worktree. Remove %q from packages.", pin)
	}
	for _, artifact := range d.Artifacts {
		addIf(path.Dir(artifact.Path) != ScratchDir, "the artifact %q must be a file or directory directly under scratch/.", artifact.Path)
		addIf(strings.TrimSpace(artifact.Recipe) == "", "the artifact %q needs a recipe: the command that made it.", artifact.Path)
	}
	return findings
}
