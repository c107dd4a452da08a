package audit

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/export"
	"sgl-diffusion-engine/evidence/archive"
)

// checkBundle compares an export with the one that the evidence gives now.
func (a *auditor) checkBundle(state campaign.State, dir string) {
	if state.Top == campaign.Base {
		a.addMismatch(errors.New("the stack is empty, so no bundle belongs to it"))
		return
	}
	files, _, err := export.BuildBundle(a.archive, state)
	a.addMismatch(err)
	if _, hasPicture := files[export.PictureFile]; err == nil && !hasPicture {
		path := filepath.Join(dir, export.PictureFile)
		if _, err := os.Lstat(path); err == nil {
			a.addMismatch(fmt.Errorf("%s exists, and an export of this campaign has no picture now", path))
		}
	}
	for name, content := range campaign.Sorted(files) {
		a.Files++
		if digest, err := archive.ComputeFileDigest(filepath.Join(dir, name)); err != nil {
			a.addMismatch(err)
		} else if digest != campaign.Digest(content) {
			a.addMismatch(fmt.Errorf("%s is not what an export of this campaign holds now", filepath.Join(dir, name)))
		}
	}
}
