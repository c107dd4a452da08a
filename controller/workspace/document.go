package workspace

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"sgl-diffusion-engine/campaign"
)

// maxDocumentBytes bounds a request, prompt file or delivery.
const maxDocumentBytes = 1 << 20

// ReadDocument reads a small file that a user or an agent wrote.
func ReadDocument(path string) ([]byte, error) {
	file, err := os.Open(path)
	var data []byte
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, maxDocumentBytes+1))
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, campaign.BadInput("cannot read %s: %v", path, cause.Err)
	}
	if len(data) > maxDocumentBytes {
		return nil, campaign.BadInput("%s is larger than the limit of %d MB", path, maxDocumentBytes>>20)
	}
	return data, err
}

// WriteJSON replaces the file at path atomically with value, indented.
func WriteJSON(path string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, append(data, '\n'), 0o644, renameio.WithTempDir(filepath.Dir(path)))
}
