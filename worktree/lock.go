package worktree

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
)

// Source says where the commit to lock comes from.
type Source struct {
	Checkout string // the user's, which is only read
	URL      string // overrides the checkout's remote
	Ref      string
	Shallow  bool // fetch no history
}

const lockedRef = "refs/heads/locked"

// Lock creates the repository and fetches the source's commit into it.
func (r Repository) Lock(source Source) (commit string, notices []string, err error) {
	if err := r.initBare(); err != nil {
		return "", nil, err
	}
	from, revision, notices, err := source.resolveRevision()
	if err != nil {
		return "", nil, err
	}
	if source.Checkout != "" && from != source.Checkout && !source.Shallow {
		_ = r.fetch(source.Checkout, "HEAD", false) // only saves a download
	}
	redactedURL := campaign.WithoutURLUser(from)
	if err := r.fetch(from, revision, source.Shallow); err != nil {
		return "", nil, campaign.BadInput("cannot fetch %s from %s: %v. To lock a local commit instead, give --ref HEAD", revision, redactedURL, err)
	}
	if commit, err = r.getFetchedCommit(); err != nil {
		return "", nil, err
	}
	notices = append(notices, fmt.Sprintf("Locked %s at %.12s, from %s.", cmp.Or(source.Ref, "main"), commit, redactedURL))
	return commit, notices, r.git().run("update-ref", lockedRef, commit)
}

// resolveRevision picks the repository and the revision to fetch.
func (s Source) resolveRevision() (from, revision string, notices []string, err error) {
	ref := cmp.Or(s.Ref, "main")
	if s.Checkout == "" {
		return s.URL, ref, nil, nil
	}
	if _, err := os.Stat(filepath.Join(s.Checkout, ".git")); err != nil {
		return "", "", nil, campaign.BadInput("%s is not the top-level directory of a git checkout of SGLang", s.Checkout)
	}
	user := git{dir: s.Checkout, asUser: true, env: []string{"GIT_OPTIONAL_LOCKS=0"}}
	edits, err := user.readText("status", "--porcelain", "--untracked-files=no")
	if err != nil {
		return "", "", nil, campaign.BadInput("cannot read the checkout %s: %v", s.Checkout, err)
	}
	if edits != "" {
		notices = append(notices, "The checkout has uncommitted edits. They are not measured.")
	}
	url, branch, named, err := s.findRemote(user, ref)
	if err != nil {
		return "", "", nil, err
	}
	if url != "" && (named || ref == "main") {
		return url, branch, notices, nil
	}
	commit, err := user.readText("rev-parse", "--verify", "--end-of-options", ref+"^{commit}")
	switch exit, _ := errors.AsType[*exec.ExitError](err); {
	case err != nil && (exit == nil || !exit.Exited()):
		return "", "", nil, err // git gave no answer, so the ref may well be there
	case err != nil && url != "":
		return url, ref, notices, nil
	case err != nil:
		return "", "", nil, campaign.BadInput("the checkout %s has no %q and no remote; name a commit with --ref", s.Checkout, ref)
	case ref == "main":
		notices = append(notices, "The checkout has no remote, so its own main is locked.")
	}
	return s.Checkout, commit, notices, nil
}

// findRemote returns the remote that ref names, as origin/main does, or else the one that main follows.
func (s Source) findRemote(user git, ref string) (url, branch string, named bool, err error) {
	list, err := user.readText("remote")
	if err != nil {
		return "", "", false, err
	}
	remotes := strings.Fields(list)
	name, branch, _ := strings.Cut(ref, "/")
	named = slices.Contains(remotes, name) && branch != ""
	if !named {
		followed, _ := user.readText("config", "branch.main.remote") // fails when unset
		preferred := append([]string{followed, "origin"}, remotes...)
		name, branch = "", ref
		if i := slices.IndexFunc(preferred, func(remote string) bool { return slices.Contains(remotes, remote) }); i >= 0 {
			name = preferred[i]
		}
	}
	if s.URL != "" || name == "" {
		return s.URL, branch, named, nil
	}
	url, err = user.readText("remote", "get-url", name)
	if !filepath.IsAbs(url) && !strings.Contains(url, ":") {
		url = filepath.Join(s.Checkout, url)
	}
	return url, branch, named, err
}
