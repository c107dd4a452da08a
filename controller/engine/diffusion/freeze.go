package diffusion

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/catalog"
	"sgl-diffusion-engine/catalog/switches"
	"sgl-diffusion-engine/controller/engine"
	"sgl-diffusion-engine/controller/shell"
	"sgl-diffusion-engine/evidence/media"
)

// freezer builds a FrozenWorkload.
type freezer struct {
	engine.FrozenWorkload
	spec  engine.FreezeSpec
	probe Probe
}

// FreezeWorkload implements engine.Engine.
func (Engine) FreezeWorkload(ctx context.Context, spec engine.FreezeSpec) (engine.FrozenWorkload, error) {
	f := &freezer{spec: spec}
	if err := f.probeEnvironment(ctx); err != nil {
		return f.FrozenWorkload, err
	}
	prompts, err := f.choosePrompts()
	if err != nil {
		return f.FrozenWorkload, err
	}
	workload, notices, err := f.probe.Freeze(prompts)
	if err != nil {
		return f.FrozenWorkload, err
	}
	f.Workload, f.Notices = workload, append(f.Notices, notices...)
	config := campaign.LaunchConfig{Workload: workload, Runtime: spec.Runtime}
	for _, feature := range switches.ListEnabled(config.GetActivation(), nil) {
		if feature.Approximate {
			f.addNotice("The baseline already uses %s. Speed and quality are measured against that baseline.", feature.Name)
		}
	}
	err = f.freezeInputs()
	return f.FrozenWorkload, err
}

func (f *freezer) addNotice(format string, args ...any) {
	f.Notices = append(f.Notices, fmt.Sprintf(format, args...))
}

// probeEnvironment probes the command, and meanwhile tests LPIPS. Both import torch, which is slow.
func (f *freezer) probeEnvironment(ctx context.Context) (err error) {
	lpips := newLPIPS(f.spec.Runtime)
	defer lpips.Close()
	lpipsResult := make(chan error)
	go func() { lpipsResult <- lpips.Check(lpipsProbeSide, lpipsProbeSide) }()
	f.probe, err = runProbe(ctx, f.spec)
	lpipsErr := <-lpipsResult
	if err != nil {
		return err
	}
	request := campaign.Overlay(f.probe.Defaults[0], f.probe.Typed[0])
	if width, height := int(request.Number("width")), int(request.Number("height")); lpipsErr == nil && width > 0 && height > 0 {
		lpipsErr = lpips.Check(min(lpipsProbeSide, width), min(lpipsProbeSide, height))
	}
	f.Platform, f.FFmpeg, f.HasLPIPS, f.DeviceIndexes = f.probe.Platform, f.probe.FFmpeg, lpipsErr == nil, f.probe.listDeviceIndexes()
	f.Variables = f.probe.Offer.Variables
	f.UnsupportedMethods = catalog.ListUnsupportedMethods(f.probe.Offer, func(path string) bool {
		_, err := os.Stat(filepath.Join(f.spec.Checkout, path))
		return err == nil
	})
	if lpipsErr != nil {
		f.addNotice("LPIPS cannot be measured here, so every candidate must meet the limits of the quality class lossless. "+
			"For the wider limits of the class high, install the lpips package before launching (%s).", strings.TrimPrefix(lpipsErr.Error(), media.ErrTool.Error()+": "))
	}
	return nil
}

// choosePrompts returns the request's prompts, or else the command's first five, filled up with bundled ones.
func (f *freezer) choosePrompts() (prompts []string, err error) {
	probe := f.probe
	if f.spec.Prompts != nil {
		if probe.Manifest != "" {
			return nil, campaign.BadInput("the command's request manifest already holds the prompts; remove --prompts")
		}
		if probe.PromptFile != "" || len(probe.Prompts) > 0 {
			f.addNotice("The prompts are those of %s, not the command's own.", f.spec.PromptsFile)
		}
		return f.spec.Prompts, nil
	}
	prompts, count, source := probe.Prompts, probe.PromptCount, cmp.Or(probe.PromptFile, probe.PromptSource, "The command")
	if probe.PromptFile != "" {
		source = shell.ResolvePath(f.spec.WorkDir, probe.PromptFile)
		if prompts, err = f.spec.Inputs.ReadPrompts(source, campaign.PromptCount); err != nil {
			return nil, err
		}
		count = len(prompts)
	}
	switch {
	case count > campaign.PromptCount && len(probe.ShapeRowCounts) > 0 && probe.ShapeRowCounts[0] < count:
		f.addNotice("%s holds %d requests. Five are measured: the first of each shape, and the earliest others.", source, count)
	case count > campaign.PromptCount:
		f.addNotice("%s holds %d prompts, and the first five are measured.", source, count)
	case count < campaign.PromptCount:
		f.addNotice("%s gives %d of 5 prompts, and bundled ones fill the rest. To choose them, give --prompts.", source, count)
	}
	return slices.Concat(prompts, GetBundledPrompts(probe.Traits.Modality))[:campaign.PromptCount], nil
}
