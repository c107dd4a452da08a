package snapshot

import (
	"testing"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/worktree"
)

func TestABuildKeyIgnoresOnlyWhatARunCannotSee(t *testing.T) {
	computeKey := func(path, before, after string) string {
		t.Helper()
		changes := []worktree.FileChange{{
			Path: path, Before: worktree.Version{Mode: filemode.Regular, Content: []byte(before)}, After: worktree.Version{Mode: filemode.Regular, Content: []byte(after)},
		}}
		trees, err := parseSources(campaign.Runtime{Python: []string{"python3"}, Inherited: []string{"PATH", "HOME"}}, changes)
		require.NoError(t, err)
		return trees.computeKey(changes, campaign.Build{})
	}
	assert.Equal(t, campaign.BaseKey, computeKey("python/a.py", "x = 1\n", "x  =  1  # a comment\n"))
	assert.Equal(t, campaign.BaseKey, computeKey("README.md", "old", "new"))
	assert.NotEqual(t, campaign.BaseKey, computeKey("python/table.md", "old", "new"))
	changed := computeKey("python/a.py", "x = 1\n", "x = 2\n")
	assert.NotEqual(t, campaign.BaseKey, changed)
	assert.Equal(t, changed, computeKey("python/a.py", "x = 1\n", "x = (2)\n"))
}
