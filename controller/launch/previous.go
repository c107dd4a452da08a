package launch

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/engine/engines"
	"sgl-diffusion-engine/controller/workspace"
)

// previousCampaign is the campaign whose stack a launch carries over.
type previousCampaign struct {
	home  workspace.Workspace
	state campaign.State
}

func openPreviousCampaign(dir string) (e *previousCampaign, err error) {
	e = &previousCampaign{}
	if e.home, err = workspace.Find(dir); err != nil {
		return nil, err
	}
	if e.state, err = e.home.LoadState(); err == nil && e.state.Top == campaign.Base {
		err = campaign.BadInput("the stack of %s is empty, so there is nothing to carry over", e.home.Dir)
	}
	return e, err
}

// completeRequest completes a request that names no command from the earlier one, as it was amended. What is typed wins.
func (e *previousCampaign) completeRequest(typed campaign.Request) campaign.Request {
	if typed.Baseline.Command != "" || len(typed.Baseline.Argv) > 0 {
		return typed
	}
	request, searchConfig, blank := e.state.LaunchConfig.Request, e.state.SearchConfig, campaign.NewRequest()
	request.TargetSpeedup, request.Limits, request.Budget, request.HoldoutPrompts.Prompts = searchConfig.Target, searchConfig.Limits, searchConfig.Budget, e.state.LaunchConfig.HoldoutPrompts
	request.Quality = searchConfig.Quality
	if typed.AllowQualityGated != nil {
		request.Quality = ""
	}
	if typed.Source.SGLangRef != "" {
		request.SGLangRef = ""
	}
	copyChangedFields(reflect.ValueOf(&request).Elem(), reflect.ValueOf(typed), reflect.ValueOf(blank))
	return request
}

// copyChangedFields copies each field that differs from its default.
func copyChangedFields(into, typed, blank reflect.Value) {
	if into.Kind() == reflect.Struct {
		for i := range into.NumField() {
			copyChangedFields(into.Field(i), typed.Field(i), blank.Field(i))
		}
	} else if !reflect.DeepEqual(typed.Interface(), blank.Interface()) {
		into.Set(typed)
	}
}

// storeRequest keeps what completeRequest needs, without secrets.
func (b *configBuilder) storeRequest() error {
	r := b.request
	r.From, r.IdempotencyKey, r.AllowQualityGated, r.HoldoutPrompts = "", "", nil, campaign.PromptSource{}
	r.SGLangRef, r.Source.SGLangRef = cmp.Or(r.SGLangRef, r.Source.SGLangRef), ""
	r.Baseline = campaign.RequestBaseline{Cwd: r.Baseline.Cwd, Argv: engines.Get(b.kind).FormatCommand(b.command, b.Runtime), Env: campaign.Overlay(b.command.Env)}
	maps.DeleteFunc(r.Baseline.Env, func(name string, _ campaign.Scalar) bool { return slices.Contains(b.Runtime.Inherited, name) })
	// An input's URL may be signed, so its copy takes its place.
	for source, copied := range b.inputs.copies {
		for i, word := range r.Baseline.Argv {
			if campaign.IsHTTPURL(source) {
				r.Baseline.Argv[i] = campaign.Scalar(strings.ReplaceAll(string(word), source, copied))
			}
		}
	}
	for _, url := range []*string{&r.Source.SGLangRepo, &r.Source.KDAPilotRepo, &r.Source.FastVideoRepo} {
		*url = campaign.WithoutURLUser(*url)
	}
	b.Request = r
	return nil
}

// buildDelivery describes the stack as one candidate, of the technique that allows all that it does.
func (e *previousCampaign) buildDelivery() (technique campaign.Technique, delivery campaign.Delivery) {
	build, delivery := e.state.GetCandidate(e.state.Top).Build, campaign.NewDelivery()
	delivery.Activation, delivery.Packages = build.Activation, build.Packages
	for _, artifact := range build.Artifacts {
		delivery.Artifacts = append(delivery.Artifacts, artifact.Artifact)
	}
	var hypotheses []string
	for _, layer := range e.state.ListLayers(e.state.Top) {
		if technique != campaign.Quantization && layer.Technique.GetStrictestClass().Admits(cmp.Or(technique, campaign.Kernel).GetStrictestClass()) {
			technique = layer.Technique
		}
		hypotheses = append(hypotheses, layer.Delivery.Hypothesis)
		delivery.WarmupSteps = max(delivery.WarmupSteps, layer.Delivery.WarmupSteps)
		delivery.Engagement.Log = append(delivery.Engagement.Log, layer.Delivery.Engagement.Log...)
		delivery.Engagement.Kernels = append(delivery.Engagement.Kernels, layer.Delivery.Engagement.Kernels...)
	}
	delivery.Hypothesis = strings.Join(hypotheses, "\n")
	return technique, delivery
}

// carryStack leaves the earlier stack in a worktree, as the first claim's edits.
func (b *configBuilder) carryStack() (err error) {
	if b.previous == nil || b.isDryRun {
		return nil
	}
	old, repository := b.previous.state, b.home.GetRepository()
	technique, delivery := b.previous.buildDelivery()
	if !b.searchConfig.Quality.Admits(technique.GetStrictestClass()) {
		return campaign.BadInput("the earlier stack holds %s work, and the quality %s allows none", technique, b.searchConfig.Quality)
	}
	dir, build := b.home.GetWorktreeDir(technique), old.GetCandidate(old.Top).Build
	if _, missing := os.Stat(dir); missing != nil {
		if err := repository.Prepare(dir, b.Commit); err != nil {
			return err
		}
	}
	b.Carried = &campaign.Carried{From: b.previous.home.Dir, Technique: technique}
	if b.Carried.Conflicts, err = repository.ApplyPreviousStack(dir, b.previous.home.GetRepository(), old.LaunchConfig.Commit, build.Commit); err != nil {
		return err
	}
	for _, artifact := range build.Artifacts {
		err = errors.Join(err, b.previous.home.GetArchive().RestoreArtifact(artifact.Digest, filepath.Join(dir, artifact.Path)))
	}
	b.addNotice("The stack of %s waits in the %s worktree as the first candidate, with %d conflicts. Resolve those, make any changes, then measure.",
		b.Carried.From, technique, len(b.Carried.Conflicts))
	return errors.Join(err, os.MkdirAll(filepath.Join(dir, campaign.ScratchDir), 0o755), workspace.WriteJSON(filepath.Join(dir, campaign.DeliveryFile), delivery))
}
