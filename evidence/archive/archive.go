// Package archive writes a campaign's evidence with its digests, and verifies them on every read.
package archive

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
)

// WriteManifest makes the named files of dir durable, lists their digests in the document and writes it.
// It returns the document's digest, which then stands for them all.
func WriteManifest(dir string, document evidence.Document, files ...string) (digest string, err error) {
	manifest := document.GetManifest()
	manifest.Format, manifest.Files = evidence.Format, map[string]string{}
	for _, name := range files {
		if manifest.Files[name], err = ComputeFileDigest(filepath.Join(dir, name)); err != nil {
			return "", err
		}
		if err := syncFile(filepath.Join(dir, name)); err != nil {
			return "", err
		}
	}
	data, err := json.Marshal(document)
	if err != nil {
		return "", err
	}
	if err := renameio.WriteFile(filepath.Join(dir, evidence.ManifestFile), data, 0o400); err != nil {
		return "", err
	}
	return campaign.Digest(data), syncFile(dir)
}

func syncFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// ComputeFileDigest streams a file through SHA-256.
func ComputeFileDigest(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return hex.EncodeToString(sum.Sum(nil)), err
}

// Archive reads a campaign's evidence, and refuses whatever differs from its seal.
type Archive struct{ Dir string }

func newChangedError(name string) error { return fmt.Errorf("%s changed after it was sealed", name) }

// ReadFile returns a sealed file.
func (a Archive) ReadFile(name, digest string) ([]byte, error) {
	data, err := os.ReadFile(filepath.Join(a.Dir, name))
	if err == nil && campaign.Digest(data) != digest {
		err = newChangedError(name)
	}
	return data, err
}

// CheckFile verifies the digest of a file without loading it into memory.
func (a Archive) CheckFile(name, digest string) error {
	actual, err := ComputeFileDigest(filepath.Join(a.Dir, name))
	if err == nil && actual != digest {
		err = newChangedError(name)
	}
	return err
}

// ReadDocument fills the document that is sealed in a directory.
func (a Archive) ReadDocument(directory, digest string, document evidence.Document) error {
	name := filepath.Join(directory, evidence.ManifestFile)
	data, err := a.ReadFile(name, digest)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, document); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if format := document.GetManifest().Format; format != evidence.Format {
		return fmt.Errorf("%s has format %d, and this program reads %d", name, format, evidence.Format)
	}
	return nil
}

// ReadRecord returns a run's evidence with its log.
func (a Archive) ReadRecord(run, digest string) (*evidence.Record, error) {
	record := &evidence.Record{}
	if err := a.ReadDocument(evidence.GetRunDir(run), digest, record); err != nil {
		return nil, err
	}
	log, err := a.ReadFile(filepath.Join(evidence.GetRunDir(run), evidence.LogFile), record.Files[evidence.LogFile])
	record.SetLog(string(log))
	return record, err
}

// ReadChange returns a candidate's sealed change.
func (a Archive) ReadChange(candidate campaign.Candidate) (*evidence.Change, error) {
	change := &evidence.Change{}
	return change, a.ReadDocument(evidence.GetCandidateDir(candidate.ID), candidate.ChangeDigest, change)
}

// ReadPatch returns what turns the locked commit into the candidate's tree.
func (a Archive) ReadPatch(candidate campaign.Candidate) ([]byte, error) {
	if candidate.ID == campaign.Base {
		return nil, nil
	}
	return a.readChangeFile(candidate, evidence.PatchFile)
}

// ReadDiff returns what turns the parent's tree into the candidate's.
func (a Archive) ReadDiff(candidate campaign.Candidate) ([]byte, error) {
	return a.readChangeFile(candidate, evidence.DiffFile)
}

func (a Archive) readChangeFile(candidate campaign.Candidate, name string) ([]byte, error) {
	change, err := a.ReadChange(candidate)
	if err != nil {
		return nil, err
	}
	return a.ReadFile(filepath.Join(evidence.GetCandidateDir(candidate.ID), name), change.Files[name])
}
