// Package export writes the bundle that takes a stack out of its campaign. It needs no daemon.
package export

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/google/renameio/v2"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/engine"
	"sgl-diffusion-engine/controller/engine/engines"
	"sgl-diffusion-engine/controller/shell"
	"sgl-diffusion-engine/controller/store"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/evidence/archive"
	"sgl-diffusion-engine/verifier/policies"
)

// The files of a bundle, besides the patch and any inputs.
const (
	ManifestFile = "manifest.json"
	ScriptFile   = "apply_and_verify.sh"
	SumsFile     = "SHA256SUMS"

	PullRequestFile = "PULL_REQUEST.md"
	ChangelogFile   = "CHANGELOG.md"
	CommitsFile     = "commits.mbox"
	// PictureFile is absent if no frame differs from the baseline's.
	PictureFile = "comparison.png"
)

//go:embed apply_and_verify.sh.tmpl
var scriptText string

var script = template.Must(template.New(ScriptFile).Funcs(template.FuncMap{"quote": shell.Quote}).Parse(scriptText))

// CheckOutputDir refuses a directory in which a bundle would overwrite other files.
func CheckOutputDir(out string) error {
	if info, err := os.Stat(out); err == nil && !info.IsDir() {
		return campaign.BadInput("--out %s is a file, and must be a directory", out)
	}
	var earlier Manifest
	if data, err := os.ReadFile(filepath.Join(out, ManifestFile)); err == nil && json.Unmarshal(data, &earlier) == nil && earlier.Producer == producer {
		return nil
	}
	for _, name := range []string{ManifestFile, engine.RequestsFile, ScriptFile, SumsFile, PullRequestFile, ChangelogFile, CommitsFile, PictureFile, evidence.PatchFile} {
		if _, err := os.Lstat(filepath.Join(out, name)); err == nil {
			return campaign.BadInput("--out %s already contains a %s that is not from an export; choose another directory", out, name)
		}
	}
	return nil
}

// WriteBundle replaces the bundle in out.
func WriteBundle(files map[string][]byte, out string) error {
	if err := CheckOutputDir(out); err != nil {
		return err
	}
	write := func(name string) error {
		mode := os.FileMode(0o644)
		if name == ScriptFile {
			mode = 0o755
		}
		if err := os.MkdirAll(filepath.Dir(filepath.Join(out, name)), 0o755); err != nil {
			return err
		}
		return renameio.WriteFile(filepath.Join(out, name), files[name], mode)
	}
	// The manifest goes first: it is what lets a repeated export finish one that was cut short.
	err := write(ManifestFile)
	for name := range files {
		if err == nil && name != ManifestFile {
			err = write(name)
		}
	}
	if _, hasPicture := files[PictureFile]; err != nil || hasPicture {
		return err
	}
	if err := os.Remove(filepath.Join(out, PictureFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// BuildBundle returns the files of the present stack's bundle, by name.
func BuildBundle(archive archive.Archive, state campaign.State) (files map[string][]byte, manifest Manifest, err error) {
	top := state.GetCandidate(state.Top)
	files = map[string][]byte{}
	kind := state.LaunchConfig.Workload.Kind
	var requests []campaign.Params
	for _, frozen := range state.LaunchConfig.Workload.Requests {
		request, err := policies.Get(kind).ReplaceInputs(frozen, func(path string) (name string, err error) {
			name = filepath.Join(evidence.InputDir, filepath.Base(path))
			files[name], err = archive.ReadFile(name, evidence.ParseInputDigest(name))
			return name, err
		})
		if err != nil {
			return nil, manifest, err
		}
		requests = append(requests, request)
	}
	reproduction := engines.Get(kind).BuildReproduction(state.LaunchConfig, requests, top.Build.Activation)
	maps.Copy(files, reproduction.Files)
	if manifest, err = buildManifest(archive, state, reproduction); err != nil {
		return nil, manifest, err
	}
	if files[evidence.PatchFile], err = archive.ReadPatch(top); err != nil {
		return nil, manifest, err
	}
	_, entries, err := store.Store{Dir: archive.Dir}.ReadLedger()
	if err == nil {
		files[ChangelogFile], err = formatChangelog(state, entries)
	}
	if err == nil {
		files[CommitsFile], err = formatMailbox(archive, state)
	}
	if err != nil {
		return nil, manifest, err
	}
	picture, err := findWorstPicture(archive, state)
	if err != nil {
		return nil, manifest, err
	}
	if picture != nil {
		files[PictureFile] = picture.png
	}
	if files[PullRequestFile], err = formatPullRequest(state, requests, picture, len(files[evidence.PatchFile]) > 0); err != nil {
		return nil, manifest, err
	}
	var document, filled bytes.Buffer
	encoder := json.NewEncoder(&document)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(manifest); err != nil {
		return nil, manifest, err
	}
	if err := script.Execute(&filled, manifest); err != nil {
		return nil, manifest, err
	}
	files[ManifestFile], files[ScriptFile] = document.Bytes(), filled.Bytes()
	var sums strings.Builder
	for name, content := range campaign.Sorted(files) {
		fmt.Fprintf(&sums, "%s  %s\n", campaign.Digest(content), name)
	}
	files[SumsFile] = []byte(sums.String())
	return files, manifest, nil
}
