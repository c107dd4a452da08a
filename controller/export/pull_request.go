package export

import (
	"bytes"
	_ "embed"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/engine"
	"sgl-diffusion-engine/controller/engine/engines"
	"sgl-diffusion-engine/progress"
)

//go:embed pull_request.md.tmpl
var pullRequestText string

var pullRequestTemplate = template.Must(template.New(PullRequestFile).Funcs(template.FuncMap{
	"text": escapeMarkdown, "code": formatCodeSpan, "codeBlock": formatCodeBlock,
	"speedup": progress.FormatSpeedup, "interval": progress.FormatInterval, "seconds": progress.FormatSeconds,
	"change": progress.FormatChange, "quality": progress.FormatQuality,
}).Parse(pullRequestText))

// pullRequest is the data of pull_request.md.tmpl. The template escapes its strings, but does not anonymize them.
type pullRequest struct {
	campaign.StackResult
	Model, Devices string
	HasPatch       bool
	Modifications  []modification
	PendingMerges  []progress.Member
	OnByDefault    string
	// Settings turn the whole stack on.
	Settings  []progress.Fact
	Packages  []string
	Artifacts []campaign.Artifact

	// FinalVerdict is nil unless it passed.
	BenchmarkVerdict, FinalVerdict *campaign.Verdict
	FinalVerification              string
	Picture                        *picture
	PictureFile                    string

	HoldoutNote  string
	Costs        []progress.Cost
	Stages       []progress.Stage
	Scope        []progress.Fact
	IsAmended    bool
	Commands     string
	RequestFiles []requestFile
	// HasPlaceholders reports whether Commands has a placeholder to fill in.
	HasPlaceholders bool
}

// modification is one layer of the stack. Gain is empty for the only layer, whose gain is the stack's speed-up.
type modification struct {
	progress.Member
	Method, Gain string
	Settings     []progress.Fact
}

type requestFile struct{ Name, Content string }

// formatPullRequest returns a description with the sections of SGLang's pull request template.
// requests are the frozen ones, with their inputs relative to the bundle. picture may be nil.
func formatPullRequest(state campaign.State, requests []campaign.Params, picture *picture, hasPatch bool) ([]byte, error) {
	anonymizer, build := newAnonymizer(state), state.GetCandidate(state.Top).Build
	publicState := state
	publicState.LaunchConfig = anonymizer.anonymizeConfig(state.LaunchConfig)
	page := pullRequest{
		StackResult: state.GetStackResult(), Model: publicState.LaunchConfig.Workload.Model, Devices: progress.DescribeDevices(state.LaunchConfig),
		HasPatch: hasPatch, Modifications: listModifications(state, anonymizer), PendingMerges: progress.BuildStack(state).ListPendingMerges(),
		OnByDefault: progress.DescribeDefault(state), Settings: progress.ListSettings(anonymizer.anonymizeActivation(build.Activation)), Packages: build.Packages,
		BenchmarkVerdict: state.GetVerdict(state.Top), FinalVerification: progress.DescribeFinalVerification(state), PictureFile: PictureFile,
		HoldoutNote: progress.HoldoutNote, Stages: progress.ListStages(state), IsAmended: len(state.Amendments) > 0,
		Scope: slices.DeleteFunc(progress.ListScopeFacts(publicState), func(fact progress.Fact) bool { return fact.Name == "Machine" || fact.Value == "" }),
	}
	page.Costs = progress.ListCosts(page.StackResult.Costs)
	if state.HasPassedFinalVerification() {
		page.FinalVerdict = state.GetFinalVerdict()
	}
	if picture != nil {
		page.Picture = new(*picture)
		page.Picture.Prompt = anonymizer.anonymizeText(picture.Prompt)
	}
	for _, artifact := range build.Artifacts {
		page.Artifacts = append(page.Artifacts, campaign.Artifact{Path: artifact.Path, Recipe: anonymizer.anonymizeText(artifact.Recipe)})
	}
	var publicRequests []campaign.Params
	for _, request := range requests {
		publicRequests = append(publicRequests, anonymizer.anonymizeParams(request))
	}
	page.setReproduction(engines.Get(state.LaunchConfig.Workload.Kind).BuildReproduction(publicState.LaunchConfig, publicRequests, anonymizer.anonymizeActivation(build.Activation)))
	var text bytes.Buffer
	err := pullRequestTemplate.Execute(&text, page)
	return text.Bytes(), err
}

func listModifications(state campaign.State, anonymizer anonymizer) (modifications []modification) {
	members := progress.BuildStack(state).Members
	for index, layer := range state.ListLayers(state.Top) {
		entry := modification{
			Member: members[index], Method: anonymizer.anonymizeText(layer.Delivery.Method),
			Settings: progress.ListSettings(anonymizer.anonymizeActivation(layer.Delivery.Activation)),
		}
		entry.Hypothesis, entry.Review = anonymizer.anonymizeText(entry.Hypothesis), anonymizer.anonymizeText(entry.Review)
		if len(members) > 1 {
			entry.Gain = describeGain(state, layer)
		}
		modifications = append(modifications, entry)
	}
	return modifications
}

var placeholderPattern = regexp.MustCompile(`<[\w.-]+>`)

// setReproduction includes the request files that the commands read, because a reviewer does not have the bundle.
func (p *pullRequest) setReproduction(reproduction engine.Reproduction) {
	p.Commands = strings.Join(reproduction.ListCommands(), "\n")
	p.HasPlaceholders = placeholderPattern.MatchString(p.Commands)
	for _, argument := range slices.Concat(reproduction.Invocations...) {
		if content, isRequestFile := reproduction.Files[argument.Text]; argument.IsFile && isRequestFile {
			p.RequestFiles = append(p.RequestFiles, requestFile{argument.Text, string(content)})
		}
	}
}
