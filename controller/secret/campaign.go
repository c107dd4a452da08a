package secret

import (
	"os"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/worktree"
)

// NewCommitClassifier treats the words of a commit as public.
func NewCommitClassifier(repository worktree.Repository, commit string) *Classifier {
	return NewClassifier(func(word string) bool { return repository.HasWord(commit, word) })
}

// NewCampaignRedactor guards this process's variables. The locked commit and what the launch stored are public.
func NewCampaignRedactor(repository worktree.Repository, config campaign.LaunchConfig) *Redactor {
	stored := slices.Concat(config.Workload.ListPrompts(), []string{string(campaign.JSON(config.Workload)), string(campaign.JSON(config.Runtime.Env))})
	environ := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(config.Request.Settings, name)
	})
	return NewRedactor(environ, NewCommitClassifier(repository, config.Commit), strings.Join(stored, "\n"))
}
