package archive

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
)

func replaceFile(t *testing.T, path, content string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.RemoveAll(path))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
}

func TestReadRecordRejectsEveryModifiedFile(t *testing.T) {
	for _, name := range []string{evidence.LogFile, evidence.ManifestFile} {
		archive := Archive{t.TempDir()}
		runDir := filepath.Join(archive.Dir, evidence.GetRunDir("r0001"))
		replaceFile(t, filepath.Join(runDir, evidence.LogFile), "loaded")
		digest, err := WriteManifest(runDir, &evidence.Record{WallSeconds: 3}, evidence.LogFile)
		require.NoError(t, err)
		record, err := archive.ReadRecord("r0001", digest)
		require.NoError(t, err)
		assert.Equal(t, "loaded", record.Log)
		assert.EqualValues(t, 3, record.WallSeconds)

		replaceFile(t, filepath.Join(runDir, name), "{}")
		_, err = archive.ReadRecord("r0001", digest)
		assert.EqualError(t, err, "runs/r0001/"+name+" changed after it was sealed")
	}
}

func TestReadDocumentRejectsAnotherFormat(t *testing.T) {
	const manifest = `{"format": 99}`
	archive := Archive{t.TempDir()}
	replaceFile(t, filepath.Join(archive.Dir, evidence.ManifestFile), manifest)
	assert.ErrorContains(t, archive.ReadDocument(".", campaign.Digest([]byte(manifest)), &evidence.Record{}), "has format 99")
}

func TestStoredArtifactIsIndependentOfItsSource(t *testing.T) {
	archive, sourceDir, restoredDir := Archive{t.TempDir()}, t.TempDir(), t.TempDir()
	replaceFile(t, filepath.Join(sourceDir, "sub/scales"), "1")
	digest, err := archive.StoreArtifact(sourceDir)
	require.NoError(t, err)
	assert.Equal(t, campaign.Digest([]byte(campaign.Digest([]byte("1"))+"  ./sub/scales\n")), digest)

	replaceFile(t, filepath.Join(sourceDir, "sub/scales"), "2")
	require.NoError(t, archive.CheckArtifact(digest))
	require.NoError(t, archive.RestoreArtifact(digest, restoredDir))
	content, err := os.ReadFile(filepath.Join(restoredDir, "sub/scales"))
	require.NoError(t, err)
	assert.Equal(t, "1", string(content))

	replaceFile(t, filepath.Join(archive.Dir, evidence.GetArtifactPath(digest), "sub/scales"), "3")
	assert.ErrorContains(t, archive.CheckArtifact(digest), "changed after it was sealed")
}

func TestStoreArtifactRejectsEmptyDirectoriesAndSymlinks(t *testing.T) {
	archive, sourceDir := Archive{t.TempDir()}, t.TempDir()
	_, err := archive.StoreArtifact(sourceDir)
	require.ErrorContains(t, err, "is empty")
	require.NoError(t, os.Symlink("target", filepath.Join(sourceDir, "link")))
	_, err = archive.StoreArtifact(sourceDir)
	assert.ErrorContains(t, err, "is a symlink")
}
