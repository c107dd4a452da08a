package trace

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
)

const maxFileBytes = 32 << 30

// File is an open trace, such as an *os.File.
type File interface {
	fs.File
	io.ReaderAt
	Name() string
}

// Read digests the traces of one run's ranks together. Each may be gzipped, malformed in part or truncated.
func Read(files ...File) (*Digest, error) {
	// A rank that only hosts the others has no kernels, and must not mix its operators with theirs.
	byKernel, byOperator := newTally(ByKernel), newTally(ByOperator)
	var notices []string
	for _, source := range files {
		path := source.Name()
		file, err := readFile(source)
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			err = cause.Err
		}
		if err != nil {
			return nil, fmt.Errorf("%s is not a readable trace: %w", path, err)
		}
		notices = append(notices, file.defects.formatNotices(filepath.Base(path))...)
		if file.hasKernels() {
			byKernel.add(file)
		} else {
			byOperator.add(file)
		}
	}
	for _, sums := range []*tally{byKernel, byOperator} {
		if len(sums.kernels) > 0 {
			sums.Notices = notices
			return sums.buildDigest(), nil
		}
	}
	return nil, errors.New(strings.Join(append([]string{"the trace is empty: it holds no kernel and no operator"}, notices...), "; "))
}

// readFile parses a trace strictly, and only after a failure reads it again with recovery.
func readFile(file File) (*timeline, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > maxFileBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d GB", maxFileBytes>>30)
	}
	input, closeInput, err := openJSON(file)
	if err != nil {
		return nil, err
	}
	parsed, syntaxOffset, parseErr := parseTimeline(input)
	closeInput()
	if _, isIOError := errors.AsType[*fs.PathError](parseErr); parseErr == nil || isIOError || errors.Is(parseErr, errTooManyEvents) {
		return parsed, parseErr
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%w; a malformed trace can be recovered only from a regular file", parseErr)
	}
	// A section has its own offset, which a read still pending from the first pass cannot move.
	input, closeInput, err = openJSON(io.NewSectionReader(file, 0, info.Size()))
	if err != nil {
		return nil, err
	}
	defer closeInput()
	recovered, err := recoverTimeline(input, syntaxOffset)
	if err == nil && len(recovered.lanes) == 0 {
		return nil, parseErr
	}
	return recovered, err
}

// openJSON returns the JSON in file, decompressed if it is gzipped. closeInput stops the decompression.
func openJSON(file io.Reader) (input io.Reader, closeInput func(), err error) {
	buffered := bufio.NewReaderSize(file, chunkBytes)
	magic, err := buffered.Peek(2)
	if errors.Is(err, io.EOF) {
		return nil, nil, errors.New("it is empty")
	}
	if string(magic) != "\x1f\x8b" {
		return buffered, func() {}, nil
	}
	decompressor, err := gzip.NewReader(buffered)
	if err != nil {
		return nil, nil, err
	}
	// Decompression runs beside parsing. The buffers on both ends of the pipe keep the two from waiting on each other.
	output, sink := io.Pipe()
	go func() {
		buffer := bufio.NewWriterSize(sink, chunkBytes)
		_, err := decompressor.WriteTo(buffer)
		sink.CloseWithError(errors.Join(err, buffer.Flush()))
	}()
	return bufio.NewReaderSize(output, chunkBytes), func() { output.CloseWithError(io.EOF) }, nil
}

const chunkBytes = 1 << 20
