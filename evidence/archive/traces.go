package archive

import (
	"errors"
	"fmt"
	"os"

	"sgl-diffusion-engine/evidence/trace"
)

// ReadTraces digests the trace files of one run's ranks together.
func ReadTraces(paths ...string) (*trace.Digest, error) {
	var files []trace.File
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return nil, fmt.Errorf("%s is not a readable trace: %w", path, errors.Unwrap(err))
		}
		defer file.Close()
		files = append(files, file)
	}
	return trace.Read(files...)
}
