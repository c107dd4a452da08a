package worktree

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/config"

	"sgl-diffusion-engine/campaign"
)

func (r Repository) initBare() error {
	return git{}.run("init", "--quiet", "--bare", "--template=", "--initial-branch=locked", r.Dir)
}

// fetch puts a revision at refs/fetched.
func (r Repository) fetch(from, revision string, shallow bool) error {
	depth := "--update-shallow"
	if shallow {
		depth = "--depth=1"
	}
	// A stalled download ends after a minute.
	g := git{dir: r.Dir, asUser: true, env: []string{"GIT_HTTP_LOW_SPEED_LIMIT=1", "GIT_HTTP_LOW_SPEED_TIME=60"}}
	// Credentials in a URL would show in the arguments of git and its helpers, so they travel in the environment.
	if parsed, err := url.Parse(from); err == nil && parsed.User != nil && strings.HasPrefix(parsed.Scheme, "http") {
		password, _ := parsed.User.Password()
		slot, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT")) // 0 when unset
		from = campaign.WithoutURLUser(from)
		g.env = append(g.env, fmt.Sprint("GIT_CONFIG_COUNT=", slot+1), fmt.Sprintf("GIT_CONFIG_KEY_%d=http.%s.extraHeader", slot, from),
			fmt.Sprintf("GIT_CONFIG_VALUE_%d=Authorization: Basic %s", slot, base64.StdEncoding.EncodeToString([]byte(parsed.User.Username()+":"+password))))
	}
	return g.run("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", depth, "--", from, "+"+revision+":refs/fetched")
}

func (r Repository) getFetchedCommit() (commit string, err error) {
	return r.git().readText("rev-parse", "refs/fetched^{commit}")
}

// FetchOne makes the repository anew, with one commit and no history.
func (r Repository) FetchOne(from, ref string) (commit string, err error) {
	if err := os.RemoveAll(r.Dir); err != nil {
		return "", err
	}
	if err := r.initBare(); err != nil {
		return "", err
	}
	if err := r.fetch(from, ref, true); err != nil {
		return "", err
	}
	return r.getFetchedCommit()
}

// Submodule returns where a commit's submodule comes from, and the commit that it is pinned at.
func (r Repository) Submodule(commit, ownURL, submodulePath string) (from, pinned string, err error) {
	modules := config.NewModules()
	text, _ := r.Text(commit, ".gitmodules") // without it there is no submodule
	if err := modules.Unmarshal([]byte(text)); err != nil {
		return "", "", err
	}
	for _, module := range modules.Submodules {
		if module.Path == submodulePath {
			from = module.URL
		}
	}
	if from == "" {
		return "", "", fmt.Errorf("the commit %.12s has no submodule %s", commit, submodulePath)
	}
	if scheme, rest, remote := strings.Cut(ownURL, "://"); strings.HasPrefix(from, "../") && remote {
		from = scheme + "://" + path.Join(rest, from)
	} else if strings.HasPrefix(from, "../") {
		from = path.Join(ownURL, from)
	} else if !filepath.IsAbs(ownURL) && !strings.HasPrefix(from, "https://") {
		// A repository from elsewhere must not point this machine at its own files or hosts.
		return "", "", fmt.Errorf("the submodule %s has a URL that does not start with https://", submodulePath)
	}
	pinned, err = r.git().readText("rev-parse", commit+":"+submodulePath)
	return from, pinned, err
}
