package controller

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/engine/python"
	"sgl-diffusion-engine/controller/snapshot"
	"sgl-diffusion-engine/controller/workspace"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/worktree"
)

// Refusal holds the findings of a proposal that cannot enter the ledger. It costs nothing.
type Refusal struct{ Findings campaign.Findings }

func (r *Refusal) Error() string { return r.Findings.String() }

// Proposal is what measure or submit asks for.
type Proposal struct {
	Delivery string // its file, if that is not the worktree's
	// With Submit an accepted candidate joins the stack. With Profile it is traced, or the stack is if nothing was changed.
	Submit, Profile bool
}

// Propose snapshots the open worktree and adds it as a candidate.
func (c Campaign) Propose(proposal Proposal) (campaign.State, error) {
	return c.executeCommand(func(state campaign.State) ([]campaign.Event, error) {
		if proposal.Profile && state.IsInEffect(campaign.ProfileRequested{}) {
			return nil, nil
		}
		if proposal.Profile && (state.Claim == nil || c.isUnchanged(state, proposal.Delivery)) {
			return []campaign.Event{campaign.ProfileRequested{}}, nil
		}
		if err := state.CheckOpenClaim(); err != nil {
			if c.repeatsProposal(state, proposal.Delivery, proposal.Submit) {
				return nil, nil
			}
			return nil, err
		}
		candidate, err := c.buildCandidate(state, proposal.Delivery)
		if errors.Is(err, worktree.ErrTooLarge) {
			err = &Refusal{campaign.NewFindings(campaign.InvalidDelivery, "%v.", err)}
		}
		candidate.Submitted, candidate.Profiled = proposal.Submit, proposal.Profile
		return []campaign.Event{campaign.Proposed{Candidate: candidate}}, err
	})
}

// isUnchanged reports whether the open worktree and its activation are still the stack's.
func (c Campaign) isUnchanged(state campaign.State, deliveryPath string) bool {
	top := state.GetCandidate(state.Top).Build
	delivery, _ := c.readDelivery(state.Claim.Technique, deliveryPath)
	current, err := c.GetRepository().Snapshot(c.GetWorktreeDir(state.Claim.Technique), top.Commit, "Look for edits")
	if err != nil || top.With(delivery, nil).DigestSetup() != top.DigestSetup() {
		return false
	}
	changes, err := c.GetRepository().Changes(top.Commit, current.Commit)
	return err == nil && len(changes) == 0
}

func (c Campaign) checkWorktree(technique campaign.Technique) error {
	if _, err := os.Stat(c.GetWorktreeDir(technique)); err != nil {
		return campaign.Illegal("the worktree %s is gone; claim %s again to get a new one. "+
			"What was measured is kept in candidates/*/%s", c.GetWorktreeDir(technique), technique, evidence.DiffFile)
	}
	return nil
}

func (c Campaign) readDelivery(technique campaign.Technique, path string) (campaign.Delivery, campaign.Findings) {
	data, err := workspace.ReadDocument(cmp.Or(path, filepath.Join(c.GetWorktreeDir(technique), campaign.DeliveryFile)))
	if err != nil {
		return campaign.NewDelivery(), campaign.NewFindings(campaign.InvalidDelivery, "%v.", err)
	}
	return campaign.ParseDelivery(data)
}

// repeatsProposal reports whether this is the last command again, on the same files.
func (c Campaign) repeatsProposal(state campaign.State, deliveryPath string, submit bool) bool {
	last := state.GetCandidate(state.Job.Candidate.GetID())
	if last.ID == campaign.Base || submit != (state.Job.Command == "submit") {
		return false
	}
	delivery, _ := c.readDelivery(last.Technique, deliveryPath)
	current, err := c.GetRepository().Snapshot(c.GetWorktreeDir(last.Technique), state.GetCandidate(last.Parent).Build.Commit, "Repeated proposal")
	return err == nil && current.Tree == last.Build.Tree && campaign.DigestValues(delivery) == campaign.DigestValues(last.Delivery)
}

func (c Campaign) buildCandidate(state campaign.State, deliveryPath string) (candidate campaign.Candidate, err error) {
	order := state.Claim
	dir, parent := c.GetWorktreeDir(order.Technique), state.GetCandidate(order.Parent)
	if err := c.checkWorktree(order.Technique); err != nil {
		return candidate, err
	}
	// Without its value, a secret in the change or the delivery could not be found.
	if name := python.FindMissingSecret(state.LaunchConfig.Runtime); name != "" {
		return candidate, campaign.BadInput("the launch had $%s, whose value is not stored because it is not known to be a setting. Export it, then repeat this command", name)
	}
	delivery, findings := c.readDelivery(order.Technique, deliveryPath)
	// The findings of a malformed delivery quote it, so they are dropped with it.
	if found := c.NewRedactor(state).FindSecret(string(campaign.JSON(delivery))+findings.String(), ""); found != "" {
		delivery = campaign.NewDelivery()
		findings = campaign.NewFindings(campaign.ForbiddenContent, "%s holds %s. Remove it.", campaign.DeliveryFile, found)
	}
	var artifacts []campaign.SealedArtifact
	if len(findings) == 0 {
		artifacts, findings = c.storeArtifacts(dir, delivery.Artifacts)
	}
	current, err := c.GetRepository().Snapshot(dir, parent.Build.Commit, "Snapshot of the "+string(order.Technique)+" worktree")
	if err != nil {
		return candidate, err
	}
	candidate = campaign.Candidate{
		ID: state.GetNextCandidateID(), Technique: order.Technique, Parent: order.Parent, Delivery: delivery, Build: parent.Build.With(delivery, artifacts),
	}
	change, err := snapshot.Inspect(c.Workspace, state, &candidate, current)
	if err != nil {
		return candidate, err
	}
	if change.Ignored, err = c.GetRepository().Ignored(dir); err != nil {
		return candidate, err
	}
	change.Ignored = slices.DeleteFunc(change.Ignored, func(path string) bool {
		return slices.ContainsFunc(state.LaunchConfig.Runtime.BuiltFiles, func(file campaign.SealedArtifact) bool { return file.Path == path })
	})
	if len(change.SecretFindings) > 0 {
		var kept []string
		for _, earlier := range state.Candidates {
			kept = append(kept, earlier.Build.Commit)
		}
		if err := c.GetRepository().PruneSnapshots(kept); err != nil {
			return candidate, err
		}
	}
	findings.Join(change.SecretFindings)
	if len(findings) > 0 {
		// Whether the change can take effect depends on a delivery that may not have been read.
		findings.Join(slices.DeleteFunc(c.GetVerifier(state).ScreenCandidate(state, candidate, change.Change), func(f campaign.Finding) bool { return f.Code == campaign.IneffectiveEdit }))
		return candidate, &Refusal{findings}
	}
	return candidate, snapshot.Seal(c.Workspace, state, &candidate, change.Change)
}

func (c Campaign) storeArtifacts(dir string, artifacts []campaign.Artifact) (sealed []campaign.SealedArtifact, findings campaign.Findings) {
	for _, artifact := range artifacts {
		if info, err := os.Lstat(filepath.Join(dir, campaign.ScratchDir)); err == nil && !info.IsDir() {
			return nil, campaign.NewFindings(campaign.InvalidDelivery, "scratch is a link, and artifacts must lie in the worktree itself.")
		}
		digest, err := c.GetArchive().StoreArtifact(filepath.Join(dir, artifact.Path))
		if err != nil {
			findings.Add(campaign.InvalidDelivery, "the artifact %s cannot be kept: %v.", artifact.Path, err)
		}
		sealed = append(sealed, campaign.SealedArtifact{Artifact: artifact, Digest: digest})
	}
	return sealed, findings
}
