package evidence

import (
	"path/filepath"
	"strings"

	"sgl-diffusion-engine/campaign"
)

// Format is the version of sealed evidence.
const Format = 1

// ManifestFile is written last, so a directory that has it is complete.
const ManifestFile = "evidence.json"

// Manifest lists the files sealed with a document.
type Manifest struct {
	Format int               `json:"format"`
	Files  map[string]string `json:"files"`
}

// GetManifest returns m, so that every type that embeds a Manifest is a Document.
func (m *Manifest) GetManifest() *Manifest { return m }

// Document is a Record or a Change.
type Document interface{ GetManifest() *Manifest }

// GetRunDir returns the directory of a run's evidence, relative to the campaign directory.
func GetRunDir(run string) string { return filepath.Join("runs", run) }

// GetCandidateDir returns the directory of a candidate's change, relative to the campaign directory.
func GetCandidateDir(id campaign.CandidateID) string {
	return filepath.Join("candidates", id.String())
}

// GetArtifactPath returns the path of the artifact with digest, relative to the campaign directory.
func GetArtifactPath(digest string) string { return filepath.Join("artifacts", digest) }

// InputDir holds the workload's input files, each named after its digest.
const InputDir = "inputs"

// ParseInputDigest returns the digest that an input's name holds.
func ParseInputDigest(path string) string {
	return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
}
