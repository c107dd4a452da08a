package controller

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/device"
	"sgl-diffusion-engine/controller/process"
	"sgl-diffusion-engine/controller/shim"
	"sgl-diffusion-engine/controller/workspace"
	"sgl-diffusion-engine/evidence"
)

// CollectGarbage removes what can be made again and what a crash stranded. Evidence and the agent's worktrees stay.
func (c Campaign) CollectGarbage() (freedBytes int64, err error) {
	lock, err := process.Lock(c.GetPath(workspace.CommandLock))
	if err != nil {
		return 0, err
	}
	defer lock.Close()
	state, err := c.LoadState()
	if err != nil {
		return 0, err
	}
	// A daemon that a full disk has stopped leaves the campaign busy, and that is when gc is needed.
	daemon, noDaemon := process.TryLock(c.GetPath(workspace.DaemonLock))
	if noDaemon == nil {
		defer daemon.Close()
	}
	lease, err := device.TryLease(c.Dir, campaign.Runtime{})
	defer lease.Release()
	if errors.Is(err, process.ErrHeld) || noDaemon != nil && state.IsBusy() {
		return 0, campaign.Illegal("a run or an exec is using the campaign's directories; wait for it, or pause")
	}
	for _, path := range c.listGarbage(state) {
		_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error { // only counts
			if err == nil {
				if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
					freedBytes += info.Size()
				}
			}
			return nil
		})
		err = errors.Join(err, os.RemoveAll(path))
	}
	return freedBytes, err
}

func (c Campaign) listGarbage(state campaign.State) []string {
	paths := append(c.ListCheckoutDirs(), c.GetPath(shim.OverlayDir))
	var needed []string
	for _, file := range state.LaunchConfig.Runtime.BuiltFiles {
		needed = append(needed, evidence.GetArtifactPath(file.Digest))
	}
	for _, candidate := range state.Candidates {
		needed = append(needed, evidence.GetCandidateDir(candidate.ID))
		for _, artifact := range candidate.Build.Artifacts {
			needed = append(needed, evidence.GetArtifactPath(artifact.Digest))
		}
	}
	for _, directory := range []string{filepath.Dir(evidence.GetCandidateDir(1)), evidence.GetArtifactPath("")} {
		entries, _ := os.ReadDir(c.GetPath(directory)) // it may not exist yet
		for _, entry := range entries {
			if name := filepath.Join(directory, entry.Name()); !slices.Contains(needed, name) {
				paths = append(paths, c.GetPath(name))
			}
		}
	}
	for _, run := range state.Runs {
		if run.Result != nil {
			paths = append(append(paths, c.GetRunHandle(run.ID).ListTemporaryDirs()...), c.listUnsealedFiles(run)...)
		}
	}
	return paths
}

// listUnsealedFiles lists the outputs that a run had copied when its shim was killed.
func (c Campaign) listUnsealedFiles(run campaign.Run) (paths []string) {
	record, directory := &evidence.Record{}, evidence.GetRunDir(run.ID)
	if !run.HasOutcome(campaign.RunInterrupted) || c.GetArchive().ReadDocument(directory, run.Result.Digest, record) != nil {
		return nil
	}
	_ = filepath.WalkDir(c.GetPath(directory), func(path string, entry fs.DirEntry, err error) error { // what cannot be listed stays
		if name := strings.TrimPrefix(path, c.GetPath(directory)+"/"); err == nil && !entry.IsDir() && name != evidence.ManifestFile && record.Files[name] == "" {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}
