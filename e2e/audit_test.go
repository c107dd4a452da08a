package e2e

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAuditNamesEveryChangedByte(t *testing.T) {
	a := launchDemoCampaign(t)
	a.requireAccepted(getCandidate(t, "lossy-win"))
	a.runShell(`mkdir elsewhere; cp -r campaign/{campaign.db,runs,candidates} elsewhere; chmod -R u+w elsewhere`)
	// With no PATH, the audit can start neither Python nor git.
	copied := &agent{TB: t, dir: a.dir, campaign: a.getPath("elsewhere"), env: []string{"PATH="}}
	assert.Positive(t, copied.requireSuccess("audit").Raw.Number("verdicts_recomputed"))

	expect := func(name string, damage func([]byte) []byte, words string) {
		path := filepath.Join(copied.campaign, name)
		whole := a.readFile(path)
		a.writeFile(path, string(damage([]byte(whole))))
		assert.Contains(t, strings.Join(copied.requireExit(4, "audit").Mismatches, "\n"), words)
		a.writeFile(path, whole)
	}
	files := 0
	require.NoError(t, fs.WalkDir(os.DirFS(copied.campaign), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && name != "campaign.db" {
			files++
			expect(name, func(data []byte) []byte { data[len(data)/2] ^= 1; return data }, name+" changed")
		}
		return err
	}))
	assert.Greater(t, files, 40)

	replace := func(old, replacement string) func([]byte) []byte {
		return func(data []byte) []byte { return bytes.ReplaceAll(data, []byte(old), []byte(replacement)) }
	}
	expect("campaign.db", replace(`{"seq":3,"at":"2`, `{"seq":3,"at":"3`), "ledger entry 3 changed")
	expect("campaign.db", replace(`"top":2`, `"top":1`), "the state in campaign.db changed")
	expect("campaign.db", func(data []byte) []byte { return data[:len(data)/16] }, "campaign.db")

	require.NoError(t, os.Remove(filepath.Join(copied.campaign, "runs/r0001/outputs/prompt-2.gif")))
	assert.Contains(t, copied.requireExit(4, "audit").Mismatches[0], "runs/r0001/outputs/prompt-2.gif")
}

func TestChangedEvidenceIsNeverJudged(t *testing.T) {
	a := launchDemoCampaign(t)
	a.runShell(`cd campaign/runs/r0001/outputs; mv prompt-1.gif "$OUTSIDE"; cp prompt-2.gif prompt-1.gif`)
	a.prepare(getCandidate(t, "exact-win"))
	assert.Contains(t, a.requireExit(1, "submit").Error.Message, "runs/r0001/outputs/prompt-1.gif changed after it was sealed")
	a.runShell(`mv -f "$OUTSIDE/prompt-1.gif" campaign/runs/r0001/outputs`)
	assert.Len(t, a.requireSuccess("resume").Stack.Members, 1)
}
