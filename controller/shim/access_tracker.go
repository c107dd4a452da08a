package shim

import (
	"bufio"
	"encoding/json"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sgl-diffusion-engine/controller/engine/python"
	"sgl-diffusion-engine/evidence"
)

// accessTracker reads the access log, in which the workload's processes list what they import, read and write.
type accessTracker struct {
	logPath   string
	offset    int64
	isScoring bool

	checkout, privateDir string
	changedPaths         []string
	origins              *fileOrigins
	// isReference is set for a run that has no reference, and so shows what is normal.
	isReference bool

	imported  map[string]bool
	dataFiles map[string]bool
	written   map[string]bool // outside the run's own directories
}

// newAccessTracker takes the files outside the checkout that the build or the workload carries.
func newAccessTracker(r *runner, logPath string, carried []string) *accessTracker {
	return &accessTracker{
		logPath: logPath, checkout: r.Checkout, privateDir: r.privateDir, changedPaths: r.ChangedPaths, isReference: r.Criteria.Reference == nil,
		imported: map[string]bool{}, dataFiles: map[string]bool{}, written: map[string]bool{},
		origins: &fileOrigins{
			campaignDir: r.handle.Dir, carried: carried, model: r.Config.Workload.Model, runtime: r.Config.Runtime,
			// File times lag the clock by up to a tick.
			settled: r.SettledAt, started: time.Now().Add(-20 * time.Millisecond),
		},
	}
}

func isWithin(dir, path string) bool {
	return dir != "" && (path == dir || strings.HasPrefix(path, dir+"/"))
}

func isWithinAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return isWithin(dir, path) })
}

func addOnce(list *[]string, item string) {
	if !slices.Contains(*list, item) {
		*list = append(*list, item)
	}
}

// update adds the new entries of the access log to report.
func (t *accessTracker) update(report *evidence.AccessReport) error {
	file, err := os.Open(t.logPath)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Seek(t.offset, io.SeekStart); err != nil {
		return err
	}
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return nil // the rest is still being written
		}
		t.offset += int64(len(line))
		var entry [2]string
		if json.Unmarshal(line, &entry) == nil {
			t.addEntry(report, entry[0], entry[1])
		}
	}
}

func (t *accessTracker) addEntry(report *evidence.AccessReport, kind, subject string) {
	if kind == "variable" {
		addOnce(&report.Variables, subject)
		return
	}
	path, err := filepath.EvalSymlinks(subject)
	for _, name := range []string{subject, path} {
		if kind == "read" && isWithin(t.checkout, name) {
			t.dataFiles[strings.TrimPrefix(name, t.checkout+"/")] = true
		}
	}
	if err != nil {
		return // it was looked for and not found, or is gone
	}
	switch {
	case isWithin(t.checkout, path):
		if kind == "code" {
			t.imported[strings.TrimPrefix(subject, t.checkout+"/")], t.imported[strings.TrimPrefix(path, t.checkout+"/")] = true, true
			report.ImportedCount = len(t.imported)
		}
	case isWithin(t.privateDir, path), isVolatile(path):
	case kind == "bytecode":
		_ = os.Remove(path) // Python compiles the module again; the finding stands either way
		addOnce(&report.Bytecode, path)
	case kind == "code" && python.IsSGLangModule(path):
		addOnce(&report.FromOtherSGLang, path)
	case kind == "write" && (t.isScoring || t.isReference):
		t.written[path] = true
	case t.origins.isForeign(path, kind == "code"):
		addOnce(&report.ForeignFiles, path)
	}
}

// conclude adds what can be said only once every process has ended.
func (t *accessTracker) conclude(report *evidence.AccessReport) {
	for _, path := range slices.Sorted(maps.Keys(t.written)) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			report.PersistedFiles = append(report.PersistedFiles, path)
		}
	}
	report.DataFiles = slices.Sorted(maps.Keys(t.dataFiles))
	for _, path := range t.changedPaths {
		if strings.HasSuffix(path, ".py") && fileExists(filepath.Join(t.checkout, path)) && !t.imported[path] {
			report.NotImported = append(report.NotImported, path)
		}
	}
}
