// Package trace digests PyTorch profiler traces: where the time goes, what could overlap and what could fuse.
package trace

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// kind is what an event stands for.
type kind uint8

const (
	ignored  kind = iota
	frame         // a Python function
	operator      // on the host
	launch        // the host's call that starts work on a device
	kernel
	transfer // a copy or a fill on a device
	annotation
)

// kinds maps event categories to kinds. Older profilers use the capitalised names.
var kinds = map[string]kind{
	"python_function": frame, "cpu_op": operator, "Operator": operator, "user_annotation": annotation,
	"cuda_runtime": launch, "cuda_driver": launch, "Runtime": launch, "kernel": kernel, "Kernel": kernel,
	"gpu_memcpy": transfer, "gpu_memset": transfer, "Memcpy": transfer, "Memset": transfer,
}

// span is one event, kept small because a trace holds millions. Times are in nanoseconds.
type span struct {
	start, end int64
	// detail is an operator's FLOPs, or the number that ties a launch to its work.
	detail int64
	name   int32
	kind   kind
}

// lane is a host thread, or a stream of the device pid.
type lane struct {
	pid   string
	spans []span
}

// timeline is what one file holds.
type timeline struct {
	device string
	names  []string
	stages []span
	lanes  []*lane

	defects defectLog
}

// maxSpanCount is the maximum number of events that are kept of one file, which then take 3 GB.
const maxSpanCount = 100_000_000

var errTooManyEvents = errors.New("it contains more than the limit of 100 million events")

type reader struct {
	*jsontext.Decoder
	timeline
	count   int
	nameIDs map[string]int32 // by the name as the file spells it
	laneIDs map[string]*lane
	// baseOffset is the file offset of the decoder's input, and eventOffset that of the current event.
	baseOffset, eventOffset int64

	// These are reused from event to event.
	name, pid, tid, args, laneKey []byte
}

var decoderOptions = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

func newDecoder(input io.Reader) *jsontext.Decoder { return jsontext.NewDecoder(input, decoderOptions) }

func newReader(input io.Reader) *reader {
	return &reader{Decoder: newDecoder(input), nameIDs: map[string]int32{}, laneIDs: map[string]*lane{}}
}

// parseTimeline reads a trace that is valid JSON. On failure, offset is how far it read.
func parseTimeline(input io.Reader) (file *timeline, offset int64, err error) {
	r := newReader(input)
	if err := r.readTrace(); err != nil {
		return nil, r.InputOffset(), err
	}
	return &r.timeline, 0, nil
}

func (r *reader) readTrace() error {
	if r.PeekKind() == '[' {
		return r.readEvents()
	}
	if err := r.expect('{'); err != nil {
		return err
	}
	return r.readMembers(func(key []byte) error {
		switch string(key) {
		case `"traceEvents"`:
			return r.readEvents()
		case `"deviceProperties"`:
			var devices []struct {
				Name string `json:"name"`
			}
			err := json.UnmarshalDecode(r.Decoder, &devices)
			if len(devices) > 0 {
				r.device = devices[0].Name
			}
			return err
		}
		return r.SkipValue()
	})
}

func (r *reader) expect(opening jsontext.Kind) error {
	token, err := r.ReadToken()
	if err == nil && token.Kind() != opening {
		err = fmt.Errorf("byte %d is not the %v that a trace has there", r.InputOffset(), opening)
	}
	return err
}

// readMembers calls member with each key of the open object, in its quotes. The key is valid until member reads the value.
func (r *reader) readMembers(member func(key []byte) error) error {
	for r.PeekKind() != '}' {
		key, err := r.ReadValue()
		if err == nil {
			err = member(key)
		}
		if err != nil {
			return err
		}
	}
	return r.expect('}')
}

func (r *reader) readEvents() error {
	if err := r.expect('['); err != nil {
		return err
	}
	for r.PeekKind() != ']' {
		if err := r.readEvent(); err != nil {
			return err
		}
	}
	return r.expect(']')
}

func trimQuotes(value []byte) []byte { return bytes.Trim(value, `"`) }

func (r *reader) readEvent() error {
	var event span
	var complete bool
	var length int64
	r.name, r.pid, r.tid, r.args = r.name[:0], r.pid[:0], r.tid[:0], r.args[:0]
	if err := r.expect('{'); err != nil {
		return err
	}
	r.eventOffset = r.baseOffset + r.InputOffset() - 1
	err := r.readMembers(func(quoted []byte) error {
		var buffer [8]byte
		key := buffer[:copy(buffer[:], quoted)]
		value, err := r.ReadValue()
		if err != nil {
			return err
		}
		switch string(key) {
		case `"ph"`:
			complete = string(value) == `"X"`
		case `"cat"`:
			event.kind = kinds[string(trimQuotes(value))]
		case `"name"`:
			r.name = append(r.name, value...)
		case `"pid"`:
			r.pid = append(r.pid, trimQuotes(value)...)
		case `"tid"`:
			r.tid = append(r.tid, trimQuotes(value)...)
		case `"args"`:
			r.args = append(r.args, value...)
		case `"ts"`:
			event.start = parseNanoseconds(trimQuotes(value))
		case `"dur"`:
			length = parseNanoseconds(trimQuotes(value))
		}
		return nil
	})
	if err != nil || !complete || event.kind == ignored {
		return err
	}
	event.end = event.start + length
	if event.start < 0 || event.end < event.start {
		r.defects.addDefect(invalidTime, r.eventOffset)
		return nil
	}
	return r.storeEvent(event)
}

// parseNanoseconds converts microseconds, or returns -1. A float would round a time since 1970 to a quarter of one.
func parseNanoseconds(text []byte) int64 {
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	if bytes.ContainsAny(text, "eE") {
		number, err := strconv.ParseFloat(string(text), 64)
		if err != nil {
			return -1
		}
		return parseNanoseconds(strconv.AppendFloat(nil, number, 'f', 3, 64))
	}
	digits := append(append(make([]byte, 0, 32), whole...), "000"...)
	copy(digits[len(whole):], fraction)
	number, err := strconv.ParseInt(string(digits), 10, 64)
	if err != nil || number > math.MaxInt64/2 {
		return -1
	}
	return number
}

func (r *reader) intern() int32 {
	id, known := r.nameIDs[string(r.name)]
	if !known {
		if !utf8.Valid(r.name) {
			r.defects.addDefect(invalidEncoding, r.eventOffset)
		}
		name, _ := jsontext.AppendUnquote(nil, bytes.ToValidUTF8(r.name, []byte("?"))) // what is not text has no name
		id, r.names = int32(len(r.names)), append(r.names, string(name))
		r.nameIDs[string(r.name)] = id
	}
	return id
}

func (r *reader) storeEvent(event span) error {
	if event.kind == frame && !isOwnCode(r.name) {
		return nil
	}
	event.name = r.intern()
	switch name := r.names[event.name]; event.kind {
	case annotation:
		if strings.HasPrefix(name, stagePrefix) {
			r.stages = append(r.stages, event)
		}
		return nil
	case operator:
		if isWrapper(name) {
			return nil
		}
		event.detail = countFLOPs(name, r.args)
	case launch, kernel, transfer:
		var args struct {
			Correlation int64 `json:"correlation"`
		}
		_ = json.Unmarshal(r.args, &args) // without one, work has no known launch
		event.detail = args.Correlation
	}
	r.count++
	if r.count > maxSpanCount {
		return errTooManyEvents
	}
	// A device and a process may have one number.
	side := byte('h')
	if event.kind >= kernel {
		side = 'd'
	}
	r.laneKey = append(append(append(r.laneKey[:0], r.pid...), side), r.tid...)
	home := r.laneIDs[string(r.laneKey)]
	if home == nil {
		home = &lane{pid: string(r.pid)}
		r.laneIDs[string(r.laneKey)], r.lanes = home, append(r.lanes, home)
	}
	home.spans = append(home.spans, event)
	return nil
}

// compareSpans orders spans by their start, and each before those that it holds.
func compareSpans(a, b span) int {
	if a.start != b.start {
		return cmp.Compare(a.start, b.start)
	}
	return cmp.Or(cmp.Compare(b.end, a.end), cmp.Compare(a.kind, b.kind))
}
