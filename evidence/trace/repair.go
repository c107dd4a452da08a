package trace

import (
	"bytes"
	"encoding/json/jsontext"
	"unicode"
)

// splitMembers returns the raw value of each top-level key of a malformed event. A value ends where the next key starts,
// so it still has its closing delimiter, unless the input was truncated.
func splitMembers(event []byte) map[string][]byte {
	members := map[string][]byte{}
	currentKey, valueStart := "", 0
	storeMember := func(end int) {
		if _, isStored := members[currentKey]; !isStored {
			members[currentKey] = bytes.TrimLeft(event[valueStart:end], whitespace)
		}
	}
	for index := 0; index < len(event); index++ {
		if index > 0 && event[index] != ',' {
			continue
		}
		key, length := matchKey(event[index+1:])
		if length == 0 {
			continue
		}
		// The keys inside args are not the event's, even if they have the same names.
		if currentKey == "args" && (!eventKeys[string(key)] || !bytes.HasSuffix(bytes.TrimRight(event[:index], whitespace), []byte("}"))) {
			continue
		}
		storeMember(index + 1)
		index += length
		currentKey, valueStart = string(key), index+1
	}
	storeMember(len(event))
	return members
}

// repairString returns the raw value as a valid JSON string, or nil if it lacks a quote.
func repairString(raw []byte) []byte {
	end := bytes.LastIndexByte(raw, '"')
	if end < 1 || raw[0] != '"' {
		return nil
	}
	if jsontext.Value(raw[:end+1]).IsValid() {
		return raw[:end+1]
	}
	text := bytes.Map(func(r rune) rune {
		if unicode.IsControl(r) || r == unicode.ReplacementChar {
			return '?'
		}
		return r
	}, raw[1:end])
	quoted, _ := jsontext.AppendQuote(nil, text) // text is valid UTF-8
	return quoted
}

// repairScalar returns the raw value as a JSON string. It returns nil without a delimiter, since digits may then be missing.
func repairScalar(raw []byte) []byte {
	end := bytes.IndexAny(raw, ",}")
	if end < 0 {
		return nil
	}
	quoted, _ := jsontext.AppendQuote(nil, trimQuotes(bytes.TrimSpace(raw[:end]))) // invalid UTF-8 is replaced
	return quoted
}

// repairArgs returns an object of those args that the digest uses and that are intact in the raw value.
func repairArgs(raw []byte) []byte {
	var members [][]byte
	for _, key := range []string{`"correlation"`, `"Input Dims"`, `"Concrete Inputs"`} {
		_, rest, isPresent := bytes.Cut(raw, []byte(key))
		if !isPresent {
			continue
		}
		decoder := newDecoder(bytes.NewBuffer(bytes.TrimLeft(rest, whitespace+":")))
		value, err := decoder.ReadValue()
		if err == nil && len(decoder.UnreadBuffer()) > 0 {
			members = append(members, append([]byte(key+":"), value...))
		}
	}
	return append(append([]byte("{"), bytes.Join(members, []byte(","))...), '}')
}

// repairEvent rebuilds a malformed event as valid JSON. It returns nil if a member that the digest needs is unreadable.
func repairEvent(event []byte) []byte {
	if event[0] != '{' {
		return nil
	}
	members := splitMembers(event)
	repaired := append([]byte(`{"args":`), repairArgs(members["args"])...)
	for _, key := range []string{"name", "ph", "cat", "pid", "tid", "ts", "dur"} {
		repairValue := repairScalar
		if key == "name" {
			repairValue = repairString
		}
		value := repairValue(members[key])
		if value == nil {
			return nil
		}
		repaired = append(append(repaired, `,"`+key+`":`...), value...)
	}
	return append(repaired, '}')
}
