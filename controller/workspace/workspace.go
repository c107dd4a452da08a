// Package workspace is a campaign's directory: its layout, its locks, and the commit of events with the views that follow.
package workspace

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/catalog/knowledge"
	"sgl-diffusion-engine/controller/secret"
	"sgl-diffusion-engine/controller/store"
	"sgl-diffusion-engine/evidence/archive"
	"sgl-diffusion-engine/progress"
	"sgl-diffusion-engine/verifier"
	"sgl-diffusion-engine/verifier/policies"
	"sgl-diffusion-engine/worktree"
)

// Workspace is the directory of one campaign.
type Workspace struct{ Dir string }

// Names in a campaign's directory.
const (
	RepositoryDir = "source.git"
	WorktreeDir   = "worktrees"
	KnowledgeDir  = "knowledge"
	// LogFile holds the daemon's structured log, and the errors of the other detached processes.
	LogFile = "controller.log"
	// CommandLock serializes the commands that change the campaign.
	CommandLock = "command.lock"

	checkoutDir          = "checkout"
	finalVerificationDir = "clean-room"
)

// Find returns the workspace that contains dir.
func Find(dir string) (Workspace, error) {
	start, err := ResolveDir(dir)
	if err != nil {
		return Workspace{}, campaign.BadInput("there is no campaign at %s: %v", dir, errors.Unwrap(err))
	}
	for dir = start; ; dir = filepath.Dir(dir) {
		if found := (Workspace{dir}); found.Exists() {
			_ = found.RelinkWorktrees() // a read-only campaign stays readable, and claim reports the error
			return found, nil
		}
		if dir == filepath.Dir(dir) {
			return Workspace{}, campaign.BadInput("no campaign holds %s; give --campaign with the directory that launch printed", start)
		}
	}
}

// Exists reports whether the directory is a campaign's, even one that has lost its database.
func (w Workspace) Exists() bool {
	return slices.ContainsFunc([]string{store.File, store.MirrorFile}, func(name string) bool {
		_, err := os.Stat(w.GetPath(name))
		return err == nil
	})
}

// GetDefaultRoot returns the parent directory of the campaigns whose requests name no run_root.
func GetDefaultRoot() string {
	return filepath.Join(cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(os.Getenv("HOME"), ".local", "state")), "sgl-diffusion-engine")
}

// ResolveDir returns dir as an absolute path without symbolic links.
func ResolveDir(dir string) (string, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

// GetPath joins names to the workspace's directory.
func (w Workspace) GetPath(names ...string) string {
	return filepath.Join(w.Dir, filepath.Join(names...))
}

// GetStore returns the ledger's database.
func (w Workspace) GetStore() store.Store { return store.Store{Dir: w.Dir} }

// GetRepository returns the campaign's clone of SGLang.
func (w Workspace) GetRepository() worktree.Repository {
	return worktree.Repository{Dir: w.GetPath(RepositoryDir)}
}

// GetArchive returns the sealed evidence.
func (w Workspace) GetArchive() archive.Archive { return archive.Archive{Dir: w.Dir} }

// GetVerifier returns the verifier for the campaign's kind of workload.
func (w Workspace) GetVerifier(state campaign.State) verifier.Verifier {
	return verifier.Verifier{Policy: policies.Get(state.LaunchConfig.Workload.Kind), Evidence: w.GetArchive()}
}

// GetLibrary returns the campaign's sources of knowledge.
func (w Workspace) GetLibrary(state campaign.State) knowledge.Library {
	return knowledge.Library{Dir: w.GetPath(KnowledgeDir), SGLang: w.GetRepository(), Commit: state.LaunchConfig.Commit}
}

// NewRedactor returns what removes this process's secrets from text that the campaign stores.
func (w Workspace) NewRedactor(state campaign.State) *secret.Redactor {
	return secret.NewCampaignRedactor(w.GetRepository(), state.LaunchConfig)
}

// GetWorktreeDir returns where the agent works on technique.
func (w Workspace) GetWorktreeDir(technique campaign.Technique) string {
	return w.GetPath(WorktreeDir, string(technique))
}

// GetCheckoutDir returns the directory that run executes from. No other active run uses it.
func (w Workspace) GetCheckoutDir(run campaign.Run) string {
	name := checkoutDir
	if run.Purpose == campaign.FinalVerificationRun {
		name = finalVerificationDir
	}
	if run.CheckoutIndex > 0 {
		name += "-" + strconv.Itoa(run.CheckoutIndex+1)
	}
	return w.GetPath(name)
}

// GetIdleCheckoutDir returns the checkout that launch and merges use while no run is active.
func (w Workspace) GetIdleCheckoutDir() string { return w.GetPath(checkoutDir) }

// ListCheckoutDirs returns the checkouts that exist. Each can be made again.
func (w Workspace) ListCheckoutDirs() (dirs []string) {
	entries, _ := os.ReadDir(w.Dir) // an unreadable directory has none
	for _, entry := range entries {
		if checkoutName.MatchString(entry.Name()) {
			dirs = append(dirs, w.GetPath(entry.Name()))
		}
	}
	return dirs
}

var checkoutName = regexp.MustCompile(`^(` + checkoutDir + `|` + finalVerificationDir + `)(-\d+|-base)?$`)

// RelinkWorktrees converts the absolute git links that format 1 gave the agent's worktrees.
func (w Workspace) RelinkWorktrees() (err error) {
	for _, technique := range campaign.Techniques {
		err = errors.Join(err, w.GetRepository().Relink(w.GetWorktreeDir(technique)))
	}
	return err
}

// LocateWorkOrder returns a copy of order with its paths in this workspace, or nil for a nil order.
func (w Workspace) LocateWorkOrder(order *progress.WorkOrder) *progress.WorkOrder {
	if order == nil {
		return nil
	}
	located := *order
	located.Worktree = w.GetWorktreeDir(order.Technique)
	located.DeliveryPath = filepath.Join(located.Worktree, campaign.DeliveryFile)
	located.SavedFiles = worktree.ListSavedFiles(located.Worktree)
	located.Inherited = order.Inherited.With(campaign.Activation{})
	return &located
}

// DescribeClaim returns the work order of state's open claim, or nil.
func (w Workspace) DescribeClaim(state campaign.State) *progress.WorkOrder {
	return w.LocateWorkOrder(progress.BuildWorkOrder(state))
}
