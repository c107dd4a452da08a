package knowledge

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/worktree"
)

// Optimisation is a commit that made a model faster in SGLang, to judge by its subject.
type Optimisation struct {
	worktree.Commit
	PullRequest string   `json:"pull_request,omitempty"`
	Symbols     []string `json:"symbols"`
}

var (
	aboutSpeed = regexp.MustCompile(`(?i)perf|optimi[sz]|speed|\bfast|accelerat|latency|\bfus(e|ion)|kernel|cache|quant|fp[48]|int8|parallel|offload|` +
		`compile|cuda graph|overlap|sparse|triton`)
	pullRequest = regexp.MustCompile(`\(#(\d+)\)\s*$`)
	firstWord   = regexp.MustCompile(`[a-z]{2,}`)
	symbol      = regexp.MustCompile(`(?m)^(?:@@.*@@|[+-])\s*(?:async )?(?:def|class) (\w+)`)
)

// Family is the word that SGLang's files and commits know a model by: wan for Wan-AI/Wan2.2-T2V-A14B-Diffusers.
func Family(model string) string {
	if _, cached, inHub := strings.Cut(model, "/models--"); inHub {
		model, _, _ = strings.Cut(cached, "/")
	}
	return firstWord.FindString(strings.ToLower(path.Base(strings.ReplaceAll(model, "--", "/"))))
}

// History lists a model's optimisations up to the locked commit, newest first.
func (l Library) History(model string, limit int) ([]Optimisation, error) {
	family := Family(model)
	if family == "" {
		return nil, campaign.BadInput("model %q contains no family name to search for; give --model a name such as wan", model)
	}
	commits, err := l.SGLang.Log(l.Commit, "python/sglang/multimodal_gen")
	if err != nil {
		return nil, err
	}
	names := regexp.MustCompile(`(?i)(^|[^a-z])` + family + `(video|image|vae|[^a-z]|$)`).MatchString
	history := []Optimisation{}
	for _, commit := range commits {
		if len(history) >= limit || !aboutSpeed.MatchString(commit.Subject) || !names(commit.Subject) && !slices.ContainsFunc(commit.Files, names) {
			continue
		}
		found := Optimisation{Commit: commit, Symbols: []string{}}
		if match := pullRequest.FindStringSubmatch(commit.Subject); match != nil {
			found.PullRequest = match[1]
		}
		diff, err := l.SGLang.Hunks(commit.Hash, "python/*.py")
		if err != nil {
			return nil, err
		}
		const maxListedCount = 12
		for _, match := range symbol.FindAllStringSubmatch(diff, -1) {
			if !slices.Contains(found.Symbols, match[1]) && len(found.Symbols) < maxListedCount {
				found.Symbols = append(found.Symbols, match[1])
			}
		}
		found.Files = found.Files[:min(maxListedCount, len(found.Files))]
		history = append(history, found)
	}
	return history, nil
}
