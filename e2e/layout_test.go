package e2e

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const modulePrefix = "sgl-diffusion-engine/"

func TestCampaignAndVerifierArePureTransitively(t *testing.T) {
	listing, err := exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../campaign", "../verifier/...").Output()
	require.NoError(t, err)
	impure := regexp.MustCompile(`^(os|net|syscall|log|math/rand|crypto/rand|golang.org/x/sys)(/|$)`)
	checkedCount := 0
	for line := range strings.Lines(string(listing)) {
		if fields := strings.Fields(line); strings.HasPrefix(fields[0], modulePrefix) {
			checkedCount++
			for _, imported := range fields[1:] {
				assert.NotRegexp(t, impure, imported, "imported by %s", fields[0])
			}
		}
	}
	assert.Greater(t, checkedCount, 5)
}
