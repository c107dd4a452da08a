package media

import (
	"bytes"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"sgl-diffusion-engine/evidence"
)

// Comparison is the outcome of one pass over two files. Distance is nil if their geometry differs.
type Comparison struct {
	Baseline, Candidate evidence.Clip
	Distance            *evidence.Distance

	baselineAudio, candidateAudio []spectrogram
}

// ErrBaseline marks a failure that is not the candidate's.
var ErrBaseline = errors.New("the baseline's file is unreadable")

// visitFramePairs decodes two files side by side, and visits each pair of frames of one size. It sets no Distance.
func (t Tools) visitFramePairs(baseline, candidate string, visit func(index int, a, b Frame) error) (Comparison, error) {
	a, err := t.openClip(baseline)
	if err != nil {
		return Comparison{}, fmt.Errorf("%w: %w", ErrBaseline, err)
	}
	defer a.decoder.close()
	b, err := t.openClip(candidate)
	if err != nil {
		return Comparison{}, err
	}
	defer b.decoder.close()
	// A pair is visited while the next is decoded, which a clipReader does into its other buffer.
	pending := func() error { return nil }
	for index := 0; err == nil && (!a.done || !b.done); index++ {
		var others errgroup.Group
		others.Go(b.advance)
		others.Go(pending)
		if failure := a.advance(); failure != nil {
			err = fmt.Errorf("%w: %w", ErrBaseline, failure)
		}
		err, pending = errors.Join(err, others.Wait()), func() error { return nil }
		if first, second := a.frame, b.frame; !a.done && !b.done && first.Width == second.Width && first.Height == second.Height {
			pending = func() error { return visit(index, first, second) }
		}
	}
	return Comparison{Baseline: a.clip, Candidate: b.clip, baselineAudio: a.audio, candidateAudio: b.audio}, err
}

// Compare measures both files, and their distance frame by frame, in one streaming pass.
func (t Tools) Compare(baseline, candidate string) (result Comparison, err error) {
	var distance evidence.Distance
	var meter blockMeter
	result, err = t.visitFramePairs(baseline, candidate, func(_ int, a, b Frame) (err error) {
		meter.measureFrames(a, b, &distance)
		ssim, psnr, lpips := 1.0, evidence.PerfectPSNR, 0.0
		if !bytes.Equal(a.RGB, b.RGB) {
			if min(a.Width, a.Height) < window {
				return fmt.Errorf("SSIM needs frames of at least %dx%d", window, window)
			}
			ssim, psnr = computeSimilarity(a, b)
			if t.LPIPS != nil {
				lpips, err = t.LPIPS.computeDistance(a, b)
			}
		}
		distance.SSIM, distance.PSNR = append(distance.SSIM, ssim), append(distance.PSNR, psnr)
		if t.LPIPS != nil {
			distance.LPIPS = append(distance.LPIPS, lpips)
		}
		return err
	})
	if result.Baseline.Frames == result.Candidate.Frames && len(distance.SSIM) == result.Baseline.Frames {
		distance.Audio = computeAudioDistance(result.baselineAudio, result.candidateAudio)
		result.Distance = &distance
	}
	return result, err
}
