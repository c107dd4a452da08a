package diffusion

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/evidence/media"
	policy "sgl-diffusion-engine/verifier/diffusion"
)

const maxHoldoutImageCount = 30

var imageName = regexp.MustCompile(`(?i)^[^.].*\.(jpe?g|png|webp)$`)

// freezeInputs records the files that the probe has read, and checks the input images.
func (f *freezer) freezeInputs() error {
	for _, path := range []string{f.probe.Manifest, f.probe.Config} {
		if path == "" {
			continue
		}
		if err := f.spec.Inputs.RecordFile(path); err != nil {
			return err
		}
	}
	var benchmarkDigests []string
	for _, request := range f.Workload.Requests {
		for _, source := range policy.ListInputImages(request) {
			copied, err := f.copyImage(source)
			if err != nil {
				return err
			}
			benchmarkDigests = append(benchmarkDigests, evidence.ParseInputDigest(copied))
		}
	}
	return f.freezeHoldoutImages(benchmarkDigests)
}

func (f *freezer) copyImage(source string) (string, error) {
	copied, err := f.spec.Inputs.CopyInput(source)
	if err != nil {
		return "", err
	}
	if _, _, err := (media.Tools{FFmpeg: f.FFmpeg}).GetInputSize(copied); err != nil {
		return "", campaign.BadInput("the input %s is not a readable image: %v", campaign.DescribeSource(source), err)
	}
	return copied, nil
}

// freezeHoldoutImages takes the request's holdout images, or else the dataset's images after the fifth.
func (f *freezer) freezeHoldoutImages(benchmarkDigests []string) error {
	dir, sources := f.spec.HoldoutImageDir, f.probe.SpareImages
	if dir != "" && len(benchmarkDigests) == 0 {
		return campaign.BadInput("holdout_images is %s, but the command has no input image", dir)
	}
	if dir != "" {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return campaign.BadInput("cannot list holdout_images, %s: %v", dir, errors.Unwrap(err))
		}
		sources = nil
		for _, entry := range entries {
			if imageName.MatchString(entry.Name()) && len(sources) < maxHoldoutImageCount {
				sources = append(sources, filepath.Join(dir, entry.Name()))
			}
		}
	}
	for _, source := range sources {
		copied, err := f.copyImage(source)
		if err != nil && dir != "" {
			return err
		}
		// The benchmark would never open a dataset's later images, so one that is unreadable is only left out.
		if err == nil && !slices.Contains(benchmarkDigests, evidence.ParseInputDigest(copied)) && !slices.Contains(f.HoldoutImages, copied) {
			f.HoldoutImages = append(f.HoldoutImages, copied)
		}
	}
	count := len(f.HoldoutImages)
	if dir != "" && count < campaign.HoldoutPromptCount {
		return campaign.BadInput("%s must hold three or more images that are not benchmark inputs, and it holds %d", dir, count)
	}
	if len(benchmarkDigests) > 0 && count < campaign.HoldoutPromptCount {
		f.addNotice("There are %d holdout images, and the final verification generates the rest of its three. "+
			"To use your own, give --holdout-images DIR.", count)
	}
	return nil
}

// warmupImages generates the input images of a run's untimed requests in dir.
type warmupImages struct {
	tools media.Tools
	dir   string
	count int
}

func (w *warmupImages) GetSize(path string) (width, height int, err error) {
	return w.tools.GetInputSize(path)
}

func (w *warmupImages) Generate(width, height int) (string, error) {
	w.count++
	path := filepath.Join(w.dir, fmt.Sprintf("warm-up-input-%d.png", w.count))
	return path, os.WriteFile(path, media.GeneratePicture(width, height, uint64(w.count)), 0o600)
}
