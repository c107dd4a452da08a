package shim

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/engine"
	"sgl-diffusion-engine/controller/engine/engines"
	"sgl-diffusion-engine/controller/engine/python"
	"sgl-diffusion-engine/controller/process"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/evidence/archive"
)

// startSession installs what the build needs, and starts the workload's process.
func (r *runner) startSession() (err error) {
	if err := r.readReferences(); err != nil {
		return err
	}
	if r.privateDir, err = makePrivateDir(); err != nil {
		return err
	}
	spec := engine.SessionSpec{
		Config: r.Config, Criteria: r.Criteria, Run: r.Run, MinWarmupSteps: r.MinWarmupSteps, CampaignDir: r.handle.Dir, Log: r.log.input,
		PrivateDir: r.privateDir, WorkDir: filepath.Join(r.privateDir, "work"), AccessLog: filepath.Join(r.privateDir, "access-log"),
	}
	if err := errors.Join(r.writeStatus(), os.Mkdir(spec.WorkDir, 0o700), os.WriteFile(spec.AccessLog, nil, 0o600)); err != nil {
		return err
	}
	overlay, carried, err := r.installBuild(spec.WorkDir)
	if err != nil {
		return err
	}
	r.tracker = newAccessTracker(r, spec.AccessLog, carried)
	spec.Env = campaign.Overlay(r.Criteria.Build.Activation.Env, python.GetImportVariables(r.Config.Runtime, r.Checkout, overlay))
	if !r.Criteria.IsBase {
		// Bytecode outlives the run, so only the locked commit may write any.
		spec.Env["PYTHONDONTWRITEBYTECODE"] = "1"
	}
	if spec.Config.Workload.Requests, err = r.locateInputs(r.Config.Workload.Requests); err != nil {
		return err
	}
	if spec.Requests, err = r.locateInputs(r.Requests); err != nil {
		return err
	}
	if spec.CommandPrefix, err = r.prepareSandbox(); err != nil {
		return err
	}
	r.record.IsSandboxed = spec.CommandPrefix != nil
	r.session, err = engines.Get(r.Config.Workload.Kind).StartSession(r.ctx, spec)
	return err
}

// prepareSandbox denies a candidate the campaign's directory, apart from its checkout and the files that it carries.
// The locked commit runs without it, and so can create the directories that its libraries expect.
func (r *runner) prepareSandbox() (prefix []string, err error) {
	if r.Criteria.IsBase || os.Getenv("SGL_DIFFUSION_SANDBOX") == "off" {
		return nil, nil
	}
	allowedDirs := []string{r.Checkout, r.privateDir}
	for _, name := range []string{evidence.InputDir, evidence.GetArtifactPath(""), OverlayDir} {
		allowedDirs = append(allowedDirs, filepath.Join(r.handle.Dir, name))
	}
	return process.PrepareSandbox(filepath.Join(r.privateDir, "sandbox.json"), r.handle.Dir, allowedDirs)
}

func (r *runner) readReferences() error {
	var baselineErr, referenceErr, controlErr error
	r.baseline, baselineErr = r.readRecord(r.Baseline)
	r.Criteria.Reference, referenceErr = r.readRecord(r.Reference)
	r.Criteria.Control, controlErr = r.readRecord(r.Control)
	if r.Criteria.Reference != nil && r.isHoldout() {
		r.Criteria.Reference, r.Criteria.IsHoldout = r.Criteria.Reference.OmitRequests(), true
	}
	return cmp.Or(baselineErr, referenceErr, controlErr)
}

// readRecord returns nil for a nil run.
func (r *runner) readRecord(run *campaign.Run) (*evidence.Record, error) {
	if run == nil {
		return nil, nil
	}
	return archive.Archive{Dir: r.handle.Dir}.ReadRecord(run.ID, run.Result.Digest)
}

// installBuild adds the build's packages and artifacts, and the installation's built files, to the checkout.
// carried lists the paths outside the checkout that the run may read.
func (r *runner) installBuild(workDir string) (overlay string, carried []string, err error) {
	dir, build := r.handle.Dir, r.Criteria.Build
	overlayRoot := filepath.Join(dir, OverlayDir)
	if r.Run.Purpose == campaign.FinalVerificationRun {
		overlayRoot = r.privateDir
	}
	ctx, cancel := context.WithTimeout(r.ctx, setupTimeout)
	defer cancel()
	if overlay, err = InstallOverlay(ctx, overlayRoot, r.Config.Runtime, build.Packages); err != nil {
		return "", nil, &engine.WorkloadError{Err: err}
	}
	artifacts, err := linkArtifacts(dir, build.Artifacts, workDir, r.Checkout)
	if err != nil {
		return "", nil, err
	}
	builtFiles, err := LinkBuiltFiles(dir, r.Config.Runtime, r.Checkout)
	return overlay, slices.Concat(artifacts, builtFiles, []string{overlay, filepath.Join(dir, evidence.InputDir)}), err
}

// locateInputs points requests at the input files in the campaign's current directory, which may have been moved or
// copied since the launch, and checks their digests.
func (r *runner) locateInputs(requests []campaign.Params) (located []campaign.Params, err error) {
	for _, request := range requests {
		request, err = r.policy.ReplaceInputs(request, func(path string) (string, error) {
			name := filepath.Join(evidence.InputDir, filepath.Base(path))
			return filepath.Join(r.handle.Dir, name), archive.Archive{Dir: r.handle.Dir}.CheckFile(name, evidence.ParseInputDigest(name))
		})
		if err != nil {
			return nil, err
		}
		located = append(located, request)
	}
	return located, nil
}

const privateDirPrefix = "sgl-run-"

// makePrivateDir makes the directory for a run's outputs, caches and temporary files. It lies outside the campaign's,
// because sockets need a short path and compilers one without spaces.
func makePrivateDir() (string, error) {
	root := os.TempDir()
	if len(root) > 40 || strings.ContainsAny(root, " \t") {
		root = "/tmp"
	}
	dir, err := os.MkdirTemp(root, privateDirPrefix)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}
