package shim

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
)

// Past this a run fails: a log that is cut short could hide a fallback.
const maxLogBytes = 64 << 20

var errLogTooLong = fmt.Errorf("its log passed the limit of %d MB", maxLogBytes>>20)

// workloadLog copies what the workload prints to a file, without secrets.
type workloadLog struct {
	input *os.File // for the workload
	done  chan error

	mutex sync.Mutex
	text  strings.Builder
}

func startLog(file *os.File, filter func(text string) string, abort func(error)) (*workloadLog, error) {
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	log := &workloadLog{input: input, done: make(chan error, 1)}
	go func() {
		err := log.copy(file, output, filter)
		if err != nil {
			abort(err)
		}
		log.done <- errors.Join(err, output.Close(), file.Close())
	}()
	return log, nil
}

func (l *workloadLog) copy(file io.Writer, output io.Reader, filter func(text string) string) error {
	// Whole lines, so that no secret is split between two writes.
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, maxLogBytes)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := bytes.LastIndexAny(data, "\r\n") + 1
		if atEOF {
			end = len(data)
		}
		if end == 0 {
			return 0, nil, nil
		}
		return end, data[:end], nil
	})
	for written := 0; lines.Scan(); {
		text := filter(lines.Text())
		written += len(text)
		if written > maxLogBytes {
			return errLogTooLong
		}
		l.mutex.Lock()
		l.text.WriteString(text)
		l.mutex.Unlock()
		if _, err := io.WriteString(file, text); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return errLogTooLong
	}
	return lines.Err()
}

func (l *workloadLog) String() string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.String()
}

// finish waits for the last line. Every process of the workload must have ended.
func (l *workloadLog) finish() error { return errors.Join(l.input.Close(), <-l.done) }

// buildLogFilter removes secrets, and the user's own holdout prompts. A log may shorten a prompt, so its start is matched.
func (r *runner) buildLogFilter() func(text string) string {
	// A shorter text could be part of an ordinary line.
	const minLength, startLength = 12, 24
	var starts []string
	for _, prompt := range r.Config.HoldoutPrompts {
		if len(prompt) >= minLength {
			starts = append(starts, regexp.QuoteMeta(fmt.Sprintf("%.*s", startLength, prompt)))
		}
	}
	if !r.isHoldout() || len(starts) == 0 {
		return r.redactor.Redact
	}
	pattern := regexp.MustCompile(`(` + strings.Join(starts, "|") + `).*`)
	return func(text string) string { return r.redactor.Redact(pattern.ReplaceAllString(text, "[holdout prompt]")) }
}
