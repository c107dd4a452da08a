// Package snapshot turns a commit of the agent's worktree, or a merge, into a candidate with a sealed change.
package snapshot

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/secret"
	"sgl-diffusion-engine/controller/shell"
	"sgl-diffusion-engine/controller/workspace"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/evidence/archive"
	"sgl-diffusion-engine/worktree"
)

// Inspection is a change before it is sealed. One that holds a secret never is.
type Inspection struct {
	*evidence.Change
	SecretFindings campaign.Findings
}

// Inspect reads how a snapshot differs from its parent, and completes the candidate's build.
func Inspect(home workspace.Workspace, state campaign.State, candidate *campaign.Candidate, snapshot worktree.Snapshot) (change Inspection, err error) {
	repository := home.GetRepository()
	fromParent, err := repository.Changes(state.GetCandidate(candidate.Parent).Build.Commit, snapshot.Commit)
	if err != nil {
		return change, err
	}
	fromBase, err := repository.Changes(state.LaunchConfig.Commit, snapshot.Commit)
	if err != nil {
		return change, err
	}
	parsed, err := parseSources(state.LaunchConfig.Runtime, slices.Concat(fromParent, fromBase))
	if err != nil {
		return change, err
	}
	build := &candidate.Build
	build.Commit, build.Tree, build.Key = snapshot.Commit, snapshot.Tree, parsed.computeKey(fromBase, *build)
	if build.Key, err = separateByDataFiles(home, state, build.Key, snapshot.Commit); err != nil {
		return change, err
	}

	change.Change = &evidence.Change{CampaignDir: home.Dir}
	redactor := home.NewRedactor(state)
	for _, file := range fromParent {
		change.Edits = append(change.Edits, parsed.describeEdit(file))
		if found := redactor.FindSecret(file.Path+"\n"+string(file.After.Content), string(file.Before.Content)); found != "" {
			change.SecretFindings.Add(campaign.ForbiddenContent, "%s holds %s. Remove it.", redactor.Redact(file.Path), found)
		}
	}
	change.SecretFindings.Join(checkActivationValues(home, state, candidate.Delivery.Activation, snapshot.Commit))
	for _, citation := range candidate.Delivery.Citations {
		if err := home.GetLibrary(state).Check(citation); err != nil {
			change.UnknownCitations = append(change.UnknownCitations, err.Error())
		}
	}
	return change, nil
}

// checkActivationValues refuses a variable that is not known to be a setting, since an activation is exported.
// One that the candidate's own source names is a setting.
func checkActivationValues(home workspace.Workspace, state campaign.State, activation campaign.Activation, commit string) (findings campaign.Findings) {
	classifier := secret.NewCommitClassifier(home.GetRepository(), commit)
	for name, value := range campaign.Sorted(activation.Env) {
		isDeclared := slices.Contains(state.LaunchConfig.Request.Settings, name)
		if !isDeclared && !classifier.IsSetting(name, string(value)) && !home.GetRepository().HasWord(commit, string(value)) {
			findings.Add(campaign.InvalidDelivery, "activation.env.%s is not known to be a setting, and an activation is exported. "+
				"Remove it, or name the variable and its value in the code that reads it.", name)
		}
	}
	for _, flag := range campaign.ParseFlags(activation.ServerArgs) {
		value := strings.Join(flag.Values, " ")
		isCredential := secret.IsCredential(flag.Name, value) && !secret.IsNumber(value) && !classifier.IsPublicValue(value)
		if isCredential || shell.IsAPIKeyFlag("--"+flag.Name) {
			findings.Add(campaign.InvalidDelivery, "activation.server_args gives %s a credential, and an activation is exported. Remove it.", flag.Name)
		}
	}
	return findings
}

// Seal stores a candidate's change with its diff and its patch.
func Seal(home workspace.Workspace, state campaign.State, candidate *campaign.Candidate, change *evidence.Change) (err error) {
	dir := home.GetPath(evidence.GetCandidateDir(candidate.ID))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for name, from := range map[string]string{evidence.DiffFile: state.GetCandidate(candidate.Parent).Build.Commit, evidence.PatchFile: state.LaunchConfig.Commit} {
		patch, err := home.GetRepository().Patch(from, candidate.Build.Commit)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), patch, 0o644); err != nil {
			return err
		}
	}
	candidate.ChangeDigest, err = archive.WriteManifest(dir, change, evidence.DiffFile, evidence.PatchFile)
	return err
}
