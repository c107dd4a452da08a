package trace

import (
	"bufio"
	"bytes"
	"io"
)

const (
	whitespace = " \t\r\n"
	// maxKeyBytes bounds the lookahead for one key, its indentation included.
	maxKeyBytes = 256
	// maxSegmentBytes bounds the memory for input without event boundaries.
	maxSegmentBytes = 16 << 20
)

// eventKeys are the top-level keys of the Trace Event Format.
var eventKeys = map[string]bool{
	"ph": true, "cat": true, "name": true, "pid": true, "tid": true, "ts": true, "dur": true, "args": true,
	"id": true, "s": true, "bp": true, "tts": true, "tdur": true, "cname": true,
}

// matchKey returns the key and the length of a `"key":` at the start of data, after any whitespace. The length is 0 without one.
func matchKey(data []byte) (key []byte, length int) {
	data = data[:min(len(data), maxKeyBytes)]
	rest, isQuoted := bytes.CutPrefix(bytes.TrimLeft(data, whitespace), []byte(`"`))
	if !isQuoted {
		return nil, 0
	}
	key, rest, _ = bytes.Cut(rest, []byte(`"`))
	rest, hasColon := bytes.CutPrefix(bytes.TrimLeft(rest, whitespace), []byte(":"))
	if !hasColon {
		return nil, 0
	}
	return key, len(data) - len(rest)
}

// isEventStart reports whether the brace at data[index] opens an event. It does not track strings or nesting,
// since one stray quote would corrupt that state for the rest of the file.
func isEventStart(data []byte, index int) bool {
	if key, _ := matchKey(data[index+1:]); !eventKeys[string(key)] {
		return false
	}
	preceding := bytes.TrimRight(data[:index], whitespace)
	return !bytes.HasSuffix(preceding, []byte(":")) && !bytes.HasSuffix(preceding, []byte("["))
}

// newSegmentScanner splits input before each event except an array's first, whatever its line structure.
// The segments concatenate to the input.
func newSegmentScanner(input io.Reader) *bufio.Scanner {
	scanner := bufio.NewScanner(input)
	scanner.Buffer(make([]byte, 64<<10), 2*maxSegmentBytes)
	// searchIndex persists across refills, so that each brace is examined once.
	searchIndex := 1
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		limit := len(data)
		if !atEOF {
			limit -= maxKeyBytes
		}
		for ; searchIndex < limit; searchIndex++ {
			if data[searchIndex] == '{' && isEventStart(data, searchIndex) || searchIndex == maxSegmentBytes {
				break
			}
		}
		if searchIndex >= limit && !atEOF || len(data) == 0 {
			return 0, nil, nil
		}
		length := searchIndex
		searchIndex = 1
		return length, data[:length], nil
	})
	return scanner
}
