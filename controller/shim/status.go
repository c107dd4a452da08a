package shim

import (
	"io"
	"os"
	"path/filepath"
	"time"

	"sgl-diffusion-engine/evidence"
)

// Status is a run's progress as its shim last wrote it, which it does between any two requests.
type Status struct {
	Stage      evidence.Stage `json:"stage"`
	At         time.Time      `json:"at"`
	Seconds    float64        `json:"seconds"`
	PrivateDir string         `json:"private"`

	ScoredCount    int     `json:"scored"`
	PlannedCount   int     `json:"planned"`
	StepCount      int     `json:"steps"`           // of one request
	RequestSeconds float64 `json:"request_seconds"` // of the last one
	LogBytes       int64   `json:"log_bytes"`
}

func (r *runner) writeStatus() error {
	record := &r.record
	status := Status{
		Stage: record.Stage, At: time.Now(), Seconds: r.getElapsedSeconds(), PrivateDir: r.privateDir,
		LogBytes: int64(len(r.log.String())), ScoredCount: len(record.Scored), PlannedCount: record.PlannedCount,
	}
	if len(r.trials) > 0 {
		status.StepCount = r.trials[0].StepCount
	}
	if status.ScoredCount > 0 {
		status.RequestSeconds = record.Scored[status.ScoredCount-1].Seconds
	}
	return r.handle.writeControlFile("live", status)
}

// ReadStatus returns the run's newest Status, which is empty before the first.
func (h RunHandle) ReadStatus() (status Status) {
	_ = h.readControlFile("live", &status)
	return status
}

// ReadLogTail returns the end of what the run has logged since status was written, or "".
func (h RunHandle) ReadLogTail(status Status) string {
	const tailBytes = 1 << 14
	log, err := os.Open(filepath.Join(h.getEvidenceDir(), evidence.LogFile))
	if err != nil {
		return ""
	}
	defer log.Close()
	end, _ := log.Seek(0, io.SeekEnd) // an unreadable log has no tail
	tail, _ := io.ReadAll(io.NewSectionReader(log, max(status.LogBytes, end-tailBytes), tailBytes))
	return string(tail)
}
