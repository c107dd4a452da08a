package shim

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
)

func TestAnUnfinishedRunKeepsItsLogAndProgress(t *testing.T) {
	handle := RunHandle{t.TempDir(), "r0001"}
	log, err := handle.openLog()
	require.NoError(t, err)
	defer log.Close()
	_, err = log.WriteString("loading\n")
	require.NoError(t, err)
	require.NoError(t, handle.writeControlFile("live", Status{Stage: evidence.Loading, Seconds: 7}))
	require.NoError(t, handle.SealUnfinished(campaign.RunInterrupted, "killed"))
	_, err = log.WriteString("a late line from a lost node\n")
	require.NoError(t, err)

	record, digest, err := handle.ReadSealedRecord()
	require.NoError(t, err)
	assert.Equal(t, campaign.RunResult{Digest: digest, Outcome: campaign.RunInterrupted, Cause: "killed", WallSeconds: 7}, record.GetResult(digest))
	assert.Equal(t, "loading\n", record.Log)
}

func TestRunsAreLockedAndCancelledSeparately(t *testing.T) {
	dir := t.TempDir()
	first, second := RunHandle{dir, "r0001"}, RunHandle{dir, "r0002"}
	lock, err := first.Lock()
	require.NoError(t, err)
	assert.Equal(t, []bool{true, false}, []bool{first.HasShim(), second.HasShim()})
	require.NoError(t, lock.Close())
	assert.False(t, first.HasShim())

	require.NoError(t, second.Cancel())
	for handle, expected := range map[RunHandle]campaign.RunOutcome{first: campaign.RunSkipped, second: campaign.RunCancelled} {
		require.NoError(t, handle.SealSkipped("r0000"))
		record, _, err := handle.ReadSealedRecord()
		require.NoError(t, err)
		assert.Equal(t, expected, record.Outcome)
	}
}

func TestTheAccessLogIsClassifiedByLocation(t *testing.T) {
	dir := t.TempDir()
	createFile := func(name string) string {
		path := filepath.Join(dir, name)
		require.NoError(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte("x"), 0o600)))
		return path
	}
	r := &runner{handle: RunHandle{Dir: dir}, privateDir: filepath.Join(dir, "private"), Checkout: filepath.Join(dir, "checkout")}
	r.ChangedPaths = []string{"imported.py", "unused.py"}
	tracker := newAccessTracker(r, "", nil)
	createFile("checkout/unused.py")
	otherSGLang, evidenceFile := createFile("site-packages/sglang/x.py"), createFile("runs/r0001/outputs/prompt-1.png")
	var report evidence.AccessReport
	for _, entry := range [][2]string{
		{"code", createFile("checkout/imported.py")}, {"read", filepath.Join(dir, "checkout/absent.md")}, {"write", createFile("private/cache")},
		{"code", otherSGLang}, {"read", evidenceFile},
	} {
		tracker.addEntry(&report, entry[0], entry[1])
	}
	tracker.conclude(&report)
	assert.Equal(t, evidence.AccessReport{
		ImportedCount: 1, NotImported: []string{"unused.py"}, DataFiles: []string{"absent.md"},
		FromOtherSGLang: []string{otherSGLang}, ForeignFiles: []string{evidenceFile},
	}, report)
}
