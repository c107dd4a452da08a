// Package launch turns a request into a frozen launch configuration, and opens or resumes its campaign.
package launch

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/catalog/knowledge"
	"sgl-diffusion-engine/controller/engine/engines"
	"sgl-diffusion-engine/controller/process"
	"sgl-diffusion-engine/controller/secret"
	"sgl-diffusion-engine/controller/shell"
	"sgl-diffusion-engine/controller/workspace"
	"sgl-diffusion-engine/evidence"
)

// Launch is a request that has been checked as far as that needs no SGLang.
type Launch struct {
	request      campaign.Request // its paths are absolute
	searchConfig campaign.SearchConfig
	kind         campaign.WorkloadKind
	command      shell.Command
	environ      []string
	script       shell.Script
	// key names the campaign, and formatOneKey one that a release of format 1 launched from the same request.
	key, formatOneKey string
	previous          *previousCampaign
}

// New reads a request whose relative paths start from typedIn.
func New(request campaign.Request, typedIn string) (l Launch, err error) {
	if err := process.CanRun(); err != nil {
		return l, err
	}
	var carried string
	if request.From != "" {
		if l.previous, err = openPreviousCampaign(shell.ResolvePath(typedIn, request.From)); err != nil {
			return l, err
		}
		request.From, carried = l.previous.home.Dir, l.previous.state.GetCandidate(l.previous.state.Top).Build.Commit
		request = l.previous.completeRequest(request)
	}
	if l.searchConfig, err = request.BuildSearchConfig(); err != nil {
		return l, err
	}
	request.Baseline.Cwd = cmp.Or(request.Baseline.Cwd, ".")
	paths := []*string{&request.SGLangCheckout, &request.Baseline.Cwd, &request.RunRoot, &request.Prompts, &request.HoldoutPrompts.File, &request.HoldoutImages}
	for _, repository := range []*string{&request.Source.SGLangRepo, &request.Source.KDAPilotRepo, &request.Source.FastVideoRepo} {
		if !strings.Contains(*repository, ":") {
			paths = append(paths, repository)
		}
	}
	for _, path := range paths {
		*path = shell.ResolvePath(typedIn, *path)
	}
	if err := l.readCommand(&request); err != nil {
		return l, err
	}
	l.request = request
	// A secret may be renewed without making this another campaign.
	l.key = l.computeKey(carried, secret.IsCredential)
	l.formatOneKey = l.computeKey(carried, isFormatOneSecret)
	return l, nil
}

// readCommand parses the request's command, and moves its baseline.cwd to where the command changes to.
func (l *Launch) readCommand(request *campaign.Request) (err error) {
	baseline := &request.Baseline
	l.script.Words = campaign.ConvertToStrings(baseline.Argv)
	if len(baseline.Argv) == 0 {
		environ := shell.SetVariables(os.Environ(), campaign.Overlay(baseline.Env, campaign.Env{"PWD": campaign.Scalar(baseline.Cwd)}))
		if l.script, err = shell.ReadScript(baseline.Command, environ); err != nil {
			return err
		}
	}
	if l.command, err = shell.ParseCommand(l.script.Words); err != nil {
		return err
	}
	if l.kind, l.command, err = engines.RecognizeCommand(l.command); err != nil {
		return err
	}
	l.command.Env = campaign.Overlay(baseline.Env, l.command.Env)
	l.environ = shell.SetVariables(os.Environ(), l.command.Env)
	if l.script.VirtualEnv != "" {
		root := shell.ResolvePath(baseline.Cwd, l.script.VirtualEnv)
		if _, err := os.Stat(filepath.Join(root, "bin", "activate")); err != nil {
			return campaign.BadInput("the command activates %s, which is not a virtual environment", root)
		}
		path := filepath.Join(root, "bin") + string(filepath.ListSeparator) + shell.GetVariable(l.environ, "PATH")
		l.environ = shell.SetVariables(l.environ, campaign.Env{"VIRTUAL_ENV": campaign.Scalar(root), "PATH": campaign.Scalar(path)})
	}
	baseline.Cwd = shell.ResolvePath(baseline.Cwd, cmp.Or(l.script.Directory, "."))
	if info, err := os.Stat(baseline.Cwd); err != nil || !info.IsDir() {
		return campaign.BadInput("the command's working directory, %s, is not a directory", baseline.Cwd)
	}
	return nil
}

// DryRun returns what Start would lock, and leaves nothing behind.
func (l Launch) DryRun(ctx context.Context) (campaign.LaunchConfig, error) {
	dir, err := os.MkdirTemp("", "sgl-dry-run-")
	if err != nil {
		return campaign.LaunchConfig{}, err
	}
	defer os.RemoveAll(dir)
	return l.buildConfig(ctx, workspace.Workspace{Dir: dir}, true)
}

// ChooseDir returns where the request's campaign lies: at preferred, unless that is empty or is another request's campaign.
func (l Launch) ChooseDir(preferred string) string {
	if preferred != "" {
		if state, err := (workspace.Workspace{Dir: preferred}).GetStore().Load(); err != nil || state.Seq == 0 || l.matches(state.LaunchConfig) {
			return preferred
		}
	}
	root, name := cmp.Or(l.request.RunRoot, workspace.GetDefaultRoot()), l.key
	if (workspace.Workspace{Dir: filepath.Join(root, l.formatOneKey[:12])}).Exists() {
		name = l.formatOneKey
	}
	if l.request.IdempotencyKey != "" {
		name = campaign.DigestValues(l.request.IdempotencyKey)
	}
	return filepath.Join(root, name[:12])
}

// Start opens the campaign in dir, or finds it there already, and starts its daemon.
func (l Launch) Start(ctx context.Context, dir string) (home workspace.Workspace, resumed bool, err error) {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == workspace.CommandLock }) {
		return home, false, campaign.BadInput("%s holds other files; a campaign needs a directory of its own", dir)
	}
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o700)); err != nil {
		return home, false, err
	}
	if home.Dir, err = workspace.ResolveDir(dir); err != nil {
		return home, false, err
	}
	lock, err := process.Lock(home.GetPath(workspace.CommandLock))
	if err != nil {
		return home, false, err
	}
	defer lock.Close()
	state, err := home.GetStore().Load()
	resumed = state.Seq > 0
	if err == nil && resumed {
		err = cmp.Or(l.checkSameRequest(state.LaunchConfig, home.Dir), l.exportWithheld(state.LaunchConfig.Runtime))
	} else if err == nil {
		state, err = l.createCampaign(ctx, home)
	}
	if err == nil {
		_, err = home.StartDaemonIfBusy(state)
	}
	return home, resumed, err
}

func (l Launch) createCampaign(ctx context.Context, home workspace.Workspace) (campaign.State, error) {
	removePartialLaunch := func() (err error) {
		err = process.RemoveBusy(home.GetIdleCheckoutDir())
		for _, directory := range []string{workspace.RepositoryDir, workspace.WorktreeDir, evidence.InputDir, evidence.GetArtifactPath("")} {
			err = errors.Join(err, process.RemoveBusy(home.GetPath(directory)))
		}
		return err
	}
	if err := removePartialLaunch(); err != nil {
		return campaign.State{}, err
	}
	config, err := l.buildConfig(ctx, home, false)
	if err != nil {
		_, _, _ = removePartialLaunch(), os.Remove(home.GetPath(workspace.CommandLock)), os.Remove(home.Dir) // the refusal is what the user needs to hear
		return campaign.State{}, err
	}
	process.CrashPoint("before-launched")
	state, err := home.CommitEvents(0, campaign.Launched{LaunchConfig: config, SearchConfig: l.searchConfig})
	if order := home.DescribeClaim(state); err == nil && order != nil {
		err = workspace.WriteJSON(filepath.Join(order.Worktree, campaign.WorkOrderFile), order)
	}
	return state, err
}

// listSources returns the request's repositories of knowledge, with any credentials in their URLs.
func (l Launch) listSources() []campaign.Source {
	source := l.request.Source
	return []campaign.Source{
		{Name: knowledge.KDAPilot, URL: cmp.Or(source.KDAPilotRepo, knowledge.KDAPilotURL), Ref: cmp.Or(source.KDAPilotRef, "HEAD")},
		{Name: knowledge.FastVideo, URL: cmp.Or(source.FastVideoRepo, knowledge.FastVideoURL), Ref: cmp.Or(source.FastVideoRef, "HEAD")},
	}
}
