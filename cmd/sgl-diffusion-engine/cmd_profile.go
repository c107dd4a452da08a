package main

import (
	"path/filepath"

	"github.com/urfave/cli/v3"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/catalog"
	"sgl-diffusion-engine/controller"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/evidence/archive"
	"sgl-diffusion-engine/evidence/trace"
)

var profileSpec = commandSpec{
	name: "profile", usage: "show the time per stage and kernel, for a campaign's run or any PyTorch trace", isCampaignOptional: true,
	detail: "Without flags it shows the stack's profile, or else that of its nearest profiled ancestor. measure --profile records a new one.",
	flags: []cli.Flag{
		newStringFlag("run", "show the profile of the build that the run with this `ID` executed"),
		&cli.StringSliceFlag{Name: "trace", Usage: "a trace `FILE`, optionally gzipped; repeat the flag for more ranks. No campaign is required"},
		newStringFlag("against", "compare with the run of this `ID` or, with --trace, with this trace file"),
		&cli.UintFlag{Name: "top", Value: 12, Usage: "the maximum `COUNT` of rows per table"},
		&cli.FloatFlag{Name: "peak-tflops", Usage: "one device's peak dense 16-bit `TFLOPS`", DefaultText: "from its data sheet"},
	},
	handler: newHandler(runProfile),
}

type profileResponse struct {
	campaignEnvelope
	trace.Digest
	*profileRunFields
	Comparison *trace.Comparison `json:"comparison,omitzero"`
}

// profileRunFields identifies a campaign's profile. It is nil with --trace.
type profileRunFields struct {
	RunID     string `json:"run"`
	Platform  string `json:"platform"`
	TraceDir  string `json:"traces"`
	StepCount int    `json:"steps"`
}

func runProfile(inv *invocation) (*profileResponse, error) {
	profile, runFields, err := inv.loadProfile(inv.String("run"), inv.StringSlice("trace"))
	if err != nil {
		return nil, err
	}
	if inv.IsSet("peak-tflops") {
		profile.Digest.SetUtilisation(inv.Float64("peak-tflops"))
	}
	body := &profileResponse{Digest: *profile.Digest, profileRunFields: runFields}
	inv.appendNotices(profile.Digest.Notices)
	if !inv.IsSet("against") {
		inv.appendDigest(profile.Digest, inv.Uint("top"))
		return body, nil
	}
	reference, _, err := inv.loadProfile(inv.String("against"), []string{inv.String("against")})
	if err != nil {
		return body, err
	}
	body.Comparison = new(trace.Compare(reference.Digest, profile.Digest, reference.StepCount, profile.StepCount))
	inv.appendComparison(body.Comparison, inv.Uint("top"))
	return body, nil
}

// loadProfile digests tracePaths if --trace is set, and otherwise loads the campaign's profile for runID.
func (inv *invocation) loadProfile(runID string, tracePaths []string) (profile controller.RunProfile, fields *profileRunFields, err error) {
	if inv.IsSet("trace") {
		profile.Digest, err = archive.ReadTraces(tracePaths...)
		if err != nil {
			return profile, nil, campaign.BadInput("%v", err)
		}
		profile.Digest.SetUtilisation(catalog.PeakTFLOPS(profile.Digest.Device))
		return profile, nil, nil
	}
	if err := inv.openCampaign(); err != nil {
		return profile, nil, err
	}
	state, err := inv.campaign.LoadState()
	if err != nil {
		return profile, nil, err
	}
	inv.addState(state)
	profile, err = inv.campaign.LoadProfile(state, runID)
	if err != nil {
		return profile, nil, err
	}
	fields = &profileRunFields{
		RunID: profile.RunID, Platform: state.LaunchConfig.Runtime.Platform, StepCount: profile.StepCount,
		TraceDir: filepath.Join(inv.campaign.Dir, evidence.GetRunDir(profile.RunID), evidence.TraceDir),
	}
	inv.appendLine("%s, on %s. Traces: %s (denoising steps: %d). The work command shows the time shares of a complete request.",
		fields.RunID, fields.Platform, fields.TraceDir, fields.StepCount)
	return profile, fields, nil
}
