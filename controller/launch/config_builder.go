package launch

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/doctor"
	"sgl-diffusion-engine/controller/engine"
	"sgl-diffusion-engine/controller/engine/engines"
	"sgl-diffusion-engine/controller/process"
	"sgl-diffusion-engine/controller/secret"
	"sgl-diffusion-engine/controller/workspace"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/verifier/policies"
	"sgl-diffusion-engine/worktree"
)

// configBuilder builds the LaunchConfig of one Launch.
type configBuilder struct {
	Launch
	campaign.LaunchConfig
	home     workspace.Workspace
	isDryRun bool

	inputs        inputReader
	prompts       []string // of the request's own file
	classifier    *secret.Classifier
	deviceIndexes []int
}

// buildConfig locks the source into home and freezes the workload, without loading a model.
func (l Launch) buildConfig(ctx context.Context, home workspace.Workspace, isDryRun bool) (campaign.LaunchConfig, error) {
	host, _ := os.Hostname() // only a label
	b := &configBuilder{
		Launch: l, home: home, isDryRun: isDryRun,
		RequestKey: l.key, Machine: cmp.Or(l.request.Machine, host), LaunchedAt: time.Now().UTC(), ReadFiles: map[string]string{},
		OutOfScopeStages: l.request.OutOfScopeStages, Sheet: l.request.DeviceSheet, Sources: l.listSources(),
	}
	b.inputs = inputReader{workDir: l.request.Baseline.Cwd, copyDir: home.GetPath(evidence.InputDir), digests: b.ReadFiles, copies: map[string]string{}}
	for i, source := range b.Sources {
		b.Sources[i].URL = campaign.WithoutURLUser(source.URL)
	}
	// The cheapest checks come first.
	for _, step := range []func() error{
		b.readPromptFiles, b.findInterpreter, b.lockSource, b.pinEnvironment, b.keepBuiltFiles,
		func() error { return b.freezeAndPrepareWorktrees(ctx) },
		b.lockDevices, b.checkHoldoutPrompts, b.checkArguments, b.copyInputs, b.checkRequestMatchesCommand, b.storeRequest, b.carryStack,
	} {
		if err := step(); err != nil {
			return campaign.LaunchConfig{}, err
		}
	}
	b.addCommandNotices()
	return b.LaunchConfig, nil
}

func (b *configBuilder) addNotice(format string, args ...any) {
	b.Notices = append(b.Notices, fmt.Sprintf(format, args...))
}

func (b *configBuilder) lockSource() (err error) {
	repository := b.home.GetRepository()
	b.Commit, b.Notices, err = repository.Lock(worktree.Source{
		Checkout: b.request.SGLangCheckout, URL: b.request.Source.SGLangRepo,
		Ref: cmp.Or(b.request.SGLangRef, b.request.Source.SGLangRef), Shallow: b.isDryRun,
	})
	if err != nil {
		return err
	}
	for _, path := range engines.Get(b.kind).ListRequiredFiles() {
		if hasPath, err := repository.HasPath(b.Commit, path); err != nil {
			return err
		} else if !hasPath {
			return campaign.BadInput("the commit %.12s has no %s, so it is not SGLang or is too old; choose another with --ref", b.Commit, path)
		}
	}
	return repository.Checkout(b.home.GetIdleCheckoutDir(), b.Commit)
}

// freezeAndPrepareWorktrees makes the agent's worktrees while SGLang's imports take their time, so that no claim waits for one.
// On a network file system that would take minutes, and each is made when it is claimed.
func (b *configBuilder) freezeAndPrepareWorktrees(ctx context.Context) error {
	var dirs []string
	for _, technique := range campaign.Techniques {
		if b.searchConfig.Quality.Admits(technique.GetStrictestClass()) && !b.isDryRun && process.InspectStorage(b.home.Dir).Network == "" {
			dirs = append(dirs, b.home.GetWorktreeDir(technique))
		}
	}
	prepared := make(chan error)
	go func() {
		var err error
		for _, dir := range dirs {
			err = cmp.Or(err, b.home.GetRepository().Prepare(dir, b.Commit))
		}
		prepared <- err
	}()
	err := cmp.Or(b.freezeWorkload(ctx), <-prepared)
	for _, dir := range dirs {
		err = cmp.Or(err, b.home.GetRepository().RefreshIndex(dir))
	}
	return err
}

// checkRequestMatchesCommand compares the request's model and gpu_count with what the command uses.
func (b *configBuilder) checkRequestMatchesCommand() error {
	model, gpuCount := b.request.Model, len(b.deviceIndexes)
	if model != "" && model != b.Workload.Model && !strings.HasPrefix(b.Workload.Model, "/") {
		return campaign.BadInput("the request's model is %s, but its command loads %s", model, b.Workload.Model)
	}
	if b.request.GPUCount != 0 && b.request.GPUCount != gpuCount {
		return campaign.BadInput("gpu_count is %d, but the command uses %d; add --num-gpus to it, or correct gpu_count", b.request.GPUCount, gpuCount)
	}
	return nil
}

func (b *configBuilder) freezeWorkload(ctx context.Context) error {
	redactor := secret.NewRedactor(b.environ, b.classifier, strings.Join(b.command.Args, " "))
	frozen, err := engines.Get(b.kind).FreezeWorkload(ctx, engine.FreezeSpec{
		Command: b.command, Runtime: b.Runtime, Checkout: b.home.GetIdleCheckoutDir(), WorkDir: b.request.Baseline.Cwd,
		Prompts: b.prompts, PromptsFile: b.request.Prompts, HoldoutImageDir: b.request.HoldoutImages, Inputs: b.inputs, Redact: redactor.Redact,
	})
	b.Workload, b.HoldoutImages, b.UnsupportedMethods = frozen.Workload, frozen.HoldoutImages, frozen.UnsupportedMethods
	b.Runtime.Platform, b.Runtime.FFmpeg, b.Runtime.LPIPS = frozen.Platform, frozen.FFmpeg, frozen.HasLPIPS
	b.pinDeclaredVariables(slices.Concat(frozen.Variables, b.request.Settings))
	b.deviceIndexes, b.Notices = frozen.DeviceIndexes, append(b.Notices, frozen.Notices...)
	return err
}

// copyInputs points the requests at copies of their input files. A dry run keeps no copy, so it shows the user's own paths.
func (b *configBuilder) copyInputs() error {
	for i, request := range b.Workload.Requests {
		frozen, err := policies.Get(b.kind).ReplaceInputs(request, b.inputs.CopyInput)
		if err != nil {
			return err
		}
		if !b.isDryRun {
			b.Workload.Requests[i] = frozen
		}
	}
	return nil
}

func (b *configBuilder) addCommandNotices() {
	for _, flag := range b.command.Dropped {
		b.addNotice("%s is left out: it holds a secret, and an offline run starts no server.", flag)
	}
	for _, wrapper := range b.command.Wrappers {
		b.addNotice("Dropped from the command: %s.", wrapper)
	}
	b.Notices = append(b.Notices, b.script.Notices...)
	if scope := b.request.Baseline.TimingScope; scope != "" {
		b.addNotice("timing_scope %q is only a label: the time is always that of a warm request, saving included.", scope)
	}
	for _, check := range doctor.CheckStorage(b.home.Dir) {
		if check.Result != doctor.OK && !b.isDryRun {
			b.addNotice("Storage: %s. %s", check.Detail, check.Fix)
		}
	}
}
