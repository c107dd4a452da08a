package trace

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
)

var (
	eventsStartPattern = regexp.MustCompile(`^\s*\[|"traceEvents"\s*:\s*\[`)
	deviceNamePattern  = regexp.MustCompile(`"deviceProperties"\s*:\s*\[\s*\{[^{}]*?"name"\s*:\s*"([^"]*)"`)
	// eventsEndPattern matches the end of the last event, of its array and of the file.
	eventsEndPattern = regexp.MustCompile(`(?s)\}[\s,]*\](.*\})?\s*$`)
)

// recoverTimeline reads a trace that is not valid JSON, one segment at a time, so that a defect costs at most its event.
// syntaxOffset is where strict parsing failed. It takes time linear in the input.
func recoverTimeline(input io.Reader, syntaxOffset int64) (*timeline, error) {
	r := newReader(new(bytes.Buffer))
	scanner := newSegmentScanner(input)
	var offset int64
	var lastSegment []byte
	isInEvents := false
	for scanner.Scan() {
		segment := scanner.Bytes()
		offset += int64(len(segment))
		r.findDeviceName(segment)
		if !isInEvents {
			match := eventsStartPattern.FindIndex(segment)
			if match == nil {
				continue
			}
			isInEvents = true
			segment = segment[match[1]:]
		}
		lastSegment = append(lastSegment[:0], segment...)
		if err := r.readSegment(segment, offset); err != nil {
			return nil, err
		}
	}
	if _, isIOError := errors.AsType[*fs.PathError](scanner.Err()); isIOError {
		return nil, scanner.Err()
	}
	var notice string
	switch {
	case !eventsEndPattern.Match(lastSegment):
		notice = fmt.Sprintf("the trace is truncated at JSON byte %d, so later events are missing and totals may be too low", offset)
	case scanner.Err() != nil:
		notice = fmt.Sprintf("decompression failed at JSON byte %d: %v", offset, scanner.Err())
	case r.defects.counts[repairedEvent]+r.defects.counts[skippedEvent] == 0:
		notice = fmt.Sprintf("skipped invalid JSON outside the events, near JSON byte %d", syntaxOffset)
	default:
		return &r.timeline, nil
	}
	r.defects.fileNotices = append(r.defects.fileNotices, notice)
	return &r.timeline, nil
}

func (r *reader) findDeviceName(segment []byte) {
	if r.device != "" || !bytes.Contains(segment, []byte(`"deviceProperties"`)) {
		return
	}
	if match := deviceNamePattern.FindSubmatch(segment); match != nil {
		r.device = string(match[1])
	}
}

// readSegment reads the events of a segment that ends at the file offset endOffset, up to and including the first malformed one.
func (r *reader) readSegment(segment []byte, endOffset int64) error {
	for {
		segment = bytes.TrimLeft(segment, whitespace+",")
		if len(segment) == 0 || segment[0] == ']' {
			return nil
		}
		r.baseOffset = endOffset - int64(len(segment))
		err := r.parseEvent(segment)
		if errors.Is(err, errTooManyEvents) {
			return err
		}
		if err != nil {
			return r.readMalformedEvent(segment)
		}
		segment = segment[r.InputOffset():]
	}
}

func (r *reader) readMalformedEvent(event []byte) error {
	repaired := repairEvent(event)
	if repaired == nil {
		r.defects.addDefect(skippedEvent, r.baseOffset)
		return nil
	}
	r.defects.addDefect(repairedEvent, r.baseOffset)
	return r.parseEvent(repaired)
}

// parseEvent reads the event at the start of data. The decoder reads a bytes.Buffer without copying it.
func (r *reader) parseEvent(data []byte) error {
	r.Reset(bytes.NewBuffer(data), decoderOptions)
	return r.readEvent()
}
