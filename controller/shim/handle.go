package shim

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/device"
	"sgl-diffusion-engine/controller/process"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/evidence/archive"
)

// RunHandle gives access to a run of the campaign in Dir, from its start until its evidence is in the ledger.
//
// The daemon, the shim and commands communicate through the run's control files, none of which is evidence.
type RunHandle struct{ Dir, Run string }

func (h RunHandle) getEvidenceDir() string { return filepath.Join(h.Dir, evidence.GetRunDir(h.Run)) }

func (h RunHandle) getControlFilePath(name string) string {
	return filepath.Join(h.Dir, "flight", h.Run, name)
}

func (h RunHandle) writeControlFile(name string, content any) error {
	dir := h.getControlFilePath("")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(h.getControlFilePath(name), campaign.JSON(content), 0o600, renameio.WithTempDir(dir))
}

func (h RunHandle) readControlFile(name string, content any) error {
	data, err := os.ReadFile(h.getControlFilePath(name))
	if err != nil {
		return err
	}
	return json.Unmarshal(data, content)
}

func fileExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Lock waits for the run's lock, which its shim holds until the run is sealed.
func (h RunHandle) Lock() (*os.File, error) {
	if err := os.MkdirAll(h.getControlFilePath(""), 0o700); err != nil {
		return nil, err
	}
	return process.Lock(h.getControlFilePath("lock"))
}

// WaitForFormatOneShim returns once no shim of format 1 is running. Those hold one lock for the whole campaign.
func (h RunHandle) WaitForFormatOneShim() error {
	path := filepath.Join(h.Dir, "run.lock")
	if !fileExists(path) {
		return nil
	}
	lock, err := process.Lock(path)
	if err != nil {
		return err
	}
	return lock.Close()
}

// HasShim reports whether a process holds the run's lock.
func (h RunHandle) HasShim() bool {
	lock, err := process.TryLock(h.getControlFilePath("lock"))
	if err == nil {
		defer lock.Close()
	}
	return errors.Is(err, process.ErrHeld)
}

// WriteSpec assigns the run to a shim. No run is assigned twice.
func (h RunHandle) WriteSpec(spec Spec) error { return h.writeControlFile("spec", spec) }

// HasSpec reports whether WriteSpec was called.
func (h RunHandle) HasSpec() bool { return fileExists(h.getControlFilePath("spec")) }

// ReadSpec returns what WriteSpec stored.
func (h RunHandle) ReadSpec() (spec Spec, err error) {
	err = h.readControlFile("spec", &spec)
	return spec, err
}

// WriteQueueMessage records why the run's job has not started.
func (h RunHandle) WriteQueueMessage(message string) error {
	return h.writeControlFile("queued", message)
}

// ReadQueueMessage returns what WriteQueueMessage stored, or "".
func (h RunHandle) ReadQueueMessage() (message string) {
	_ = h.readControlFile("queued", &message) // there is none if the job starts at once
	return message
}

// Cancel asks the shim to end the run.
func (h RunHandle) Cancel() error { return h.writeControlFile("cancel", true) }

// IsCancelled reports whether Cancel was called.
func (h RunHandle) IsCancelled() bool { return fileExists(h.getControlFilePath("cancel")) }

// IsSealed reports whether the run's evidence is complete on disk.
func (h RunHandle) IsSealed() bool {
	return fileExists(filepath.Join(h.getEvidenceDir(), evidence.ManifestFile))
}

// ReadSealedRecord returns the evidence of a sealed run, whether or not the ledger has it yet, and its digest.
func (h RunHandle) ReadSealedRecord() (record *evidence.Record, digest string, err error) {
	if digest, err = archive.ComputeFileDigest(filepath.Join(h.getEvidenceDir(), evidence.ManifestFile)); err != nil {
		return nil, "", err
	}
	record, err = archive.Archive{Dir: h.Dir}.ReadRecord(h.Run, digest)
	return record, digest, err
}

// SealUnfinished kills the processes of a run that no shim will finish, and seals it with outcome and cause.
// A run that was cancelled is sealed as such.
func (h RunHandle) SealUnfinished(outcome campaign.RunOutcome, cause string) error {
	device.KillMarkedProcesses(h.Dir, h.Run)
	// A node that Slurm has given up may live on. It then writes to a file that is no longer the run's log.
	dir := h.getEvidenceDir()
	path := filepath.Join(dir, evidence.LogFile)
	log, _ := os.ReadFile(path) // the shim may not have come so far
	if err := errors.Join(os.MkdirAll(dir, 0o755), renameio.WriteFile(path, log, 0o644, renameio.WithTempDir(dir))); err != nil {
		return err
	}
	status := h.ReadStatus()
	record := &evidence.Record{Run: h.Run, Outcome: outcome, Cause: cause, Stage: status.Stage, WallSeconds: status.Seconds}
	if h.IsCancelled() {
		record.Outcome, record.Cause = campaign.RunCancelled, errCancelled.Error()
	}
	_, err := archive.WriteManifest(dir, record, evidence.LogFile)
	return err
}

// SealSkipped seals a run that its shim left, after the run before it in its block did not complete.
func (h RunHandle) SealSkipped(previousRun string) error {
	return h.SealUnfinished(campaign.RunSkipped, previousRun+", in the same block, did not complete")
}

func (h RunHandle) openLog() (*os.File, error) {
	if err := os.MkdirAll(h.getEvidenceDir(), 0o755); err != nil {
		return nil, err
	}
	return os.OpenFile(filepath.Join(h.getEvidenceDir(), evidence.LogFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
}

// ListTemporaryDirs returns the directories that the run needs only while it is active.
func (h RunHandle) ListTemporaryDirs() []string {
	if privateDir := h.ReadStatus().PrivateDir; strings.HasPrefix(filepath.Base(privateDir), privateDirPrefix) {
		return []string{privateDir, h.getControlFilePath("")}
	}
	return []string{h.getControlFilePath("")}
}

// RemoveTemporaryDirs may be called once the ledger has the run's result.
func (h RunHandle) RemoveTemporaryDirs() (err error) {
	for _, path := range h.ListTemporaryDirs() {
		err = errors.Join(err, os.RemoveAll(path))
	}
	return err
}
