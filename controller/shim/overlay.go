package shim

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/engine/python"
	"sgl-diffusion-engine/controller/secret"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/evidence/archive"
	"sgl-diffusion-engine/evidence/runlog"
)

// OverlayDir holds a campaign's installed overlays.
const OverlayDir = "overlays"

// InstallOverlay installs packages into a directory of their own under root, once, and returns it. It takes no dependencies,
// which would shadow the environment's torch.
func InstallOverlay(ctx context.Context, root string, runtime campaign.Runtime, packages []string) (string, error) {
	if len(packages) == 0 {
		return "", nil
	}
	dir := filepath.Join(root, campaign.DigestValues(packages)[:12])
	if fileExists(dir) {
		return dir, nil
	}
	partial := dir + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return "", err
	}
	args := []string{"-m", "pip", "install", "--quiet", "--no-input", "--disable-pip-version-check", "--no-deps", "--no-build-isolation", "--target", partial}
	pip := exec.CommandContext(ctx, runtime.Python[0], append(args, packages...)...)
	pip.Dir, pip.Env, pip.WaitDelay = "/", python.BuildEnviron(runtime, nil), 3*time.Second
	if output, err := pip.CombinedOutput(); err != nil {
		return "", fmt.Errorf("pip: %s (%w)", secret.RedactMessage(runlog.GetLastLines(string(output), 2)), err)
	}
	return dir, os.Rename(partial, dir)
}

// linkArtifacts puts each sealed artifact at its path under every root, and returns the link targets.
func linkArtifacts(dir string, artifacts []campaign.SealedArtifact, roots ...string) (targets []string, err error) {
	for _, artifact := range artifacts {
		if err := (archive.Archive{Dir: dir}).CheckArtifact(artifact.Digest); err != nil {
			return nil, err
		}
		sealed := filepath.Join(dir, evidence.GetArtifactPath(artifact.Digest))
		for _, root := range roots {
			link := filepath.Join(root, artifact.Path)
			if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o755), os.Symlink(sealed, link)); err != nil {
				return nil, err
			}
		}
		targets = append(targets, sealed)
	}
	return targets, nil
}

// LinkBuiltFiles puts the installation's built files into a tree that lacks them, and returns the link targets.
func LinkBuiltFiles(dir string, runtime campaign.Runtime, tree string) ([]string, error) {
	var missing []campaign.SealedArtifact
	for _, file := range runtime.BuiltFiles {
		path := filepath.Join(tree, file.Path)
		// A link from an earlier call may point into a campaign directory that has moved.
		if target, err := os.Readlink(path); err == nil && filepath.Base(target) == file.Digest {
			if err := os.Remove(path); err != nil {
				return nil, err
			}
		}
		if !fileExists(path) {
			missing = append(missing, file)
		}
	}
	return linkArtifacts(dir, missing, tree)
}
