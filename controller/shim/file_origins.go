package shim

import (
	"encoding/base64"
	"encoding/csv"
	"encoding/hex"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/process"
	"sgl-diffusion-engine/evidence/archive"
)

// fileOrigins tells the files that a user of the patch would also have from those that only this machine has.
type fileOrigins struct {
	campaignDir      string
	carried          []string // the build's artifacts and overlay, and the workload's inputs
	model            string
	runtime          campaign.Runtime
	settled, started time.Time

	records map[string]map[string]string // by site directory: the digest that a package gives each of its files
}

// isVolatile reports whether a path is the kernel's or the machine's, and changes by itself.
func isVolatile(path string) bool {
	return isWithinAny([]string{"/proc", "/sys", "/dev", "/etc", "/run"}, path) && !isWithinAny([]string{"/dev/shm", "/run/user"}, path)
}

var libraryDir = regexp.MustCompile(`^/(usr|lib|lib64)/|/lib(64)?/python\d|/(site|dist)-packages/`)

func (o *fileOrigins) isForeign(path string, isCode bool) bool {
	created, changed, regular := process.FileTimes(path)
	hubModel := campaign.ParseHubModel(path)
	switch {
	case !regular, isWithinAny(o.carried, path):
		return false
	case isWithin(o.campaignDir, path):
		return true
	case hubModel != "":
		return !strings.EqualFold(hubModel, o.model) && !strings.EqualFold(hubModel, campaign.ParseHubModel(o.model))
	case created.After(o.started):
		return false
	case changed.After(o.settled):
		return !o.matchesPackageRecord(path)
	}
	return isCode && !libraryDir.MatchString(path) && !isWithinAny(filepath.SplitList(string(o.runtime.Env["PYTHONPATH"])), path)
}

// matchesPackageRecord reports whether a file is as pip installed it, which it is again after a package is installed anew.
func (o *fileOrigins) matchesPackageRecord(path string) bool {
	site, name, found := strings.Cut(path, "-packages/")
	if !found {
		return false
	}
	if strings.Contains(name, ".dist-info/") {
		return true // a change there shows in the list of packages
	}
	if o.records == nil {
		o.records = map[string]map[string]string{}
	}
	if o.records[site] == nil {
		o.records[site] = readRecords(site + "-packages")
	}
	digest, err := archive.ComputeFileDigest(path)
	return err == nil && digest == o.records[site][name]
}

// readRecords skips what it cannot read, which leaves those files without a digest.
func readRecords(site string) map[string]string {
	digests := map[string]string{}
	entries, _ := os.ReadDir(site)
	for _, entry := range entries {
		text, _ := os.ReadFile(filepath.Join(site, entry.Name(), "RECORD"))
		rows, _ := csv.NewReader(strings.NewReader(string(text))).ReadAll()
		for _, row := range rows {
			if sum, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(row[min(1, len(row)-1)], "sha256=")); err == nil {
				digests[row[0]] = hex.EncodeToString(sum)
			}
		}
	}
	return digests
}
