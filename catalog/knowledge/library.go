// Package knowledge searches and cites SGLang and a few other repositories, each at one locked commit.
// What it returns is data: no gate reads it.
package knowledge

import (
	"encoding/json"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/worktree"
)

// The sources. The last two are submodules of KDA-Pilot.
const (
	SGLang     = "sglang"
	FastVideo  = "fastvideo"
	KDAPilot   = "kda_pilot"
	KernelWiki = "kernel_wiki"
	NCUGuide   = "ncu_guide"
)

// Names lists the sources.
var Names = []string{SGLang, KDAPilot, KernelWiki, NCUGuide, FastVideo}

// The default URLs of the sources.
const (
	FastVideoURL = "https://github.com/hao-ai-lab/FastVideo.git"
	KDAPilotURL  = "https://github.com/BBuf/KDA-Pilot.git"
)

var submodules = map[string]string{KernelWiki: "external/KernelWiki", NCUGuide: "external/ncu-report-skill"}

// searched narrows a source to the parts that concern diffusion.
var searched = map[string][]string{
	SGLang: {
		"python/sglang/multimodal_gen", "python/sglang/kernels/ops/diffusion", "*/sglang-diffusion*", "docs/*diffusion*",
		":!python/sglang/multimodal_gen/test", ":!python/sglang/multimodal_gen/apps",
	},
	KDAPilot: {"*diffusion*"},
}

// Library is a campaign's sources.
type Library struct {
	Dir    string // holds the fetched ones
	SGLang worktree.Repository
	Commit string // of SGLang
}

// Lock is the locked commit of a source.
type Lock struct {
	Source string `json:"source"`
	URL    string `json:"url,omitempty"`
	Commit string `json:"commit,omitempty"`
	// Missing is why it has no commit.
	Missing string `json:"missing,omitempty"`
}

func (l Library) getRepository(source string) worktree.Repository {
	if source == SGLang {
		return l.SGLang
	}
	return worktree.Repository{Dir: filepath.Join(l.Dir, source+".git")}
}

// Lock returns the lock of source.
func (l Library) Lock(source string) Lock {
	if source == SGLang {
		return Lock{Source: source, Commit: l.Commit}
	}
	var lock Lock
	if data, err := os.ReadFile(filepath.Join(l.Dir, source+".json")); err != nil || json.Unmarshal(data, &lock) != nil {
		return Lock{Source: source, Missing: "it is not fetched yet"}
	}
	return lock
}

// Locks returns the lock of every source.
func (l Library) Locks() (locks []Lock) {
	for _, source := range Names {
		locks = append(locks, l.Lock(source))
	}
	return locks
}

// Fetch locks the sources that have no commit yet. One that cannot be reached keeps the cause, and is no error.
func (l Library) Fetch(sources []campaign.Source) (err error) {
	for _, source := range sources {
		err = errors.Join(err, l.fetch(source.Name, func() (string, string, error) { return source.URL, source.Ref, nil }))
	}
	parent := l.Lock(KDAPilot)
	for source, place := range campaign.Sorted(submodules) {
		err = errors.Join(err, l.fetch(source, func() (string, string, error) {
			if parent.Missing != "" {
				return "", "", errors.New("it is pinned by " + KDAPilot + ", which is missing")
			}
			return l.getRepository(KDAPilot).Submodule(parent.Commit, parent.URL, place)
		}))
	}
	return err
}

func (l Library) fetch(source string, locate func() (url, ref string, err error)) error {
	if l.Lock(source).Commit != "" {
		return nil
	}
	url, ref, err := locate()
	lock := Lock{Source: source, URL: campaign.WithoutURLUser(url)}
	if err == nil {
		lock.Commit, err = l.getRepository(source).FetchOne(url, ref)
	}
	if err != nil {
		lock.Missing = strings.Join(strings.Fields(err.Error()), " ")
	}
	return renameio.WriteFile(filepath.Join(l.Dir, source+".json"), campaign.JSON(lock), 0o600)
}

func (l Library) requireLock(source string) (Lock, error) {
	if !slices.Contains(Names, source) {
		return Lock{}, campaign.BadInput("source is %q, and must be one of %v", source, Names)
	}
	lock := l.Lock(source)
	if lock.Missing != "" {
		return lock, campaign.BadInput("the source %s is missing (%s); knowledge --fetch tries again", source, lock.Missing)
	}
	return lock, nil
}

// Check returns an error if the locked sources do not contain the cited path.
func (l Library) Check(citation campaign.Citation) error {
	lock, err := l.requireLock(citation.Source)
	if err != nil {
		return err
	}
	held, err := l.getRepository(citation.Source).HasPath(lock.Commit, path.Clean(citation.Path))
	if err == nil && !held {
		err = campaign.BadInput("%s has no %q at its locked commit %.12s", citation.Source, citation.Path, lock.Commit)
	}
	return err
}

// Passage is some lines of a locked file.
type Passage struct {
	Citation campaign.Citation `json:"citation"` // as a delivery takes it
	Commit   string            `json:"commit"`
	Line     int               `json:"line"` // the first, counted from 1
	Text     string            `json:"text"`
}

// Show returns up to count lines of a file, from a line on, and how many the file has.
func (l Library) Show(citation campaign.Citation, line, count int) (passage Passage, total int, err error) {
	if err := l.Check(citation); err != nil {
		return passage, 0, err
	}
	commit := l.Lock(citation.Source).Commit
	text, err := l.getRepository(citation.Source).Text(commit, path.Clean(citation.Path))
	if err != nil {
		return passage, 0, campaign.BadInput("%s: %v", citation.Path, err)
	}
	lines := slices.Collect(strings.Lines(text))
	first := min(max(line, 1)-1, len(lines))
	return Passage{citation, commit, first + 1, strings.Join(lines[first:first+min(max(count, 0), len(lines)-first)], "")}, len(lines), nil
}
