package launch

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/shell"
	"sgl-diffusion-engine/controller/workspace"
	"sgl-diffusion-engine/evidence/archive"
)

const (
	maxDownloadBytes = 1 << 30
	downloadTimeout  = 10 * time.Minute
)

// inputReader implements engine.Inputs. It freezes input files by content: a copy's name holds its digest.
type inputReader struct {
	workDir, copyDir string
	// digests has each of the user's files that was read, and copies has each input file or URL.
	digests, copies map[string]string
}

func (r inputReader) ReadPrompts(path string, checkedCount int) ([]string, error) {
	data, err := workspace.ReadDocument(path)
	if err != nil {
		return nil, err
	}
	r.digests[path] = campaign.Digest(data)
	prompts, err := campaign.ParsePrompts(data, checkedCount)
	if err != nil {
		return nil, campaign.BadInput("%s: %v", path, err)
	}
	if len(prompts) == 0 {
		return nil, campaign.BadInput("%s holds no prompt", path)
	}
	return prompts, nil
}

func (r inputReader) RecordFile(path string) (err error) {
	r.digests[path], err = archive.ComputeFileDigest(path)
	return err
}

func (r inputReader) CopyInput(source string) (string, error) {
	if copied, isKnown := r.copies[source]; isKnown {
		return copied, nil
	}
	path := shell.ResolvePath(r.workDir, source)
	if campaign.IsHTTPURL(source) {
		dir, err := os.MkdirTemp("", "sgl-download-")
		if err != nil {
			return "", err
		}
		defer os.RemoveAll(dir)
		if path, err = download(source, dir); err != nil {
			return "", campaign.BadInput("cannot download the input %s: %v", campaign.DescribeSource(source), err)
		}
	}
	digest, err := archive.ComputeFileDigest(path)
	if err != nil {
		return "", campaign.BadInput("the input %s must be a file on this machine or an http(s) URL: %v", path, errors.Unwrap(err))
	}
	if !campaign.IsHTTPURL(source) {
		r.digests[path] = digest
	}
	r.copies[source] = filepath.Join(r.copyDir, digest+filepath.Ext(path))
	return r.copies[source], archive.CopyFile(path, r.copies[source], 0o644)
}

// download writes a URL's content to a file in dir that has the URL's extension.
func download(address, dir string) (path string, err error) {
	response, err := (&http.Client{Timeout: downloadTimeout}).Get(address)
	if failure, isURLError := errors.AsType[*url.Error](err); isURLError {
		return "", failure.Err // without the address
	}
	if err != nil {
		return "", err
	}
	defer response.Body.Close() //nolint:errcheck // it is only read
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the server answered %s", response.Status)
	}
	file, err := os.Create(filepath.Join(dir, "input"+filepath.Ext(campaign.DescribeSource(address))))
	if err != nil {
		return "", err
	}
	size, err := io.Copy(file, io.LimitReader(response.Body, maxDownloadBytes+1))
	if size > maxDownloadBytes {
		err = fmt.Errorf("it is larger than the limit of %d MB", maxDownloadBytes>>20)
	}
	return file.Name(), errors.Join(err, file.Close())
}
