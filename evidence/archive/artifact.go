package archive

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
)

// visitFiles visits a file, or the files of a directory in lexical order.
func visitFiles(root string, visit func(relative string) error) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if !entry.Type().IsRegular() {
			return fmt.Errorf("%s is a symlink or a special file", path)
		}
		return visit(strings.TrimPrefix(path, root))
	})
}

// ComputeArtifactDigest is a file's SHA-256 or, for a directory, the SHA-256 of what sha256sum prints for its files.
func ComputeArtifactDigest(root string) (digest string, err error) {
	var listing strings.Builder
	err = visitFiles(root, func(relative string) error {
		sum, err := ComputeFileDigest(root + relative)
		if relative == "" {
			digest = sum
		}
		fmt.Fprintf(&listing, "%s  .%s\n", sum, relative)
		return err
	})
	if digest == "" {
		digest = campaign.Digest([]byte(listing.String()))
	}
	return digest, err
}

// StoreArtifact copies a file or directory into the archive, out of the reach of later edits, and returns its digest.
func (a Archive) StoreArtifact(source string) (string, error) {
	digest, err := ComputeArtifactDigest(source)
	if err != nil {
		return "", err
	}
	target := filepath.Join(a.Dir, evidence.GetArtifactPath(digest))
	if a.CheckArtifact(digest) == nil {
		return digest, nil
	}
	partial := target + ".partial"
	if err := errors.Join(os.RemoveAll(partial), os.RemoveAll(target)); err != nil {
		return "", err
	}
	if err := visitFiles(source, func(relative string) error { return CopyFile(source+relative, partial+relative, 0o500) }); err != nil {
		return "", err
	}
	if copied, err := ComputeArtifactDigest(partial); err != nil || copied != digest {
		return "", fmt.Errorf("%s is empty, or is still being written", source)
	}
	return digest, os.Rename(partial, target)
}

// RestoreArtifact copies an artifact out of the archive.
func (a Archive) RestoreArtifact(digest, to string) error {
	kept := filepath.Join(a.Dir, evidence.GetArtifactPath(digest))
	return visitFiles(kept, func(relative string) error { return CopyFile(kept+relative, to+relative, 0o700) })
}

// CheckArtifact fails if the archive's copy is gone or has changed.
func (a Archive) CheckArtifact(digest string) error {
	actual, err := ComputeArtifactDigest(filepath.Join(a.Dir, evidence.GetArtifactPath(digest)))
	if err == nil && actual != digest {
		err = newChangedError(evidence.GetArtifactPath(digest))
	}
	return err
}

// CopyFile copies one file, and makes the directories above the copy.
func CopyFile(from, to string, mode fs.FileMode) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
