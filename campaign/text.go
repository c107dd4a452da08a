package campaign

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Digest returns the SHA-256 of the concatenated parts, in hexadecimal.
func Digest(parts ...[]byte) string {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write(part)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// DigestValues returns the Digest of the JSON encoding of values, which must be encodable.
func DigestValues(values ...any) string { return Digest(JSON(values)) }

// JSON encodes a value that is known to be encodable.
func JSON(value any) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

// decodeText returns data as UTF-8 without a byte order mark. It accepts UTF-16 that starts with one.
func decodeText(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, BadInput("it is not UTF-8 text; save it as UTF-8")
	}
	return text, nil
}

// strictOptions keep encoding/json's rules for null and for duplicate keys, and reject unknown or miscased keys.
var strictOptions = jsonv2.JoinOptions(
	json.DefaultOptionsV1(), json.ReportErrorsWithLegacySemantics(false),
	jsonv2.MatchCaseInsensitiveNames(false), jsonv2.RejectUnknownMembers(true),
)

// decodeStrict fills the struct at target from a JSON object. Its error names the unknown key or the value of the wrong type.
func decodeStrict(data []byte, target any) error {
	var document jsontext.Value
	err := json.Unmarshal(data, &document)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return BadInput("line %d: %v", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
	}
	if kind := document.Kind(); kind != '{' {
		return BadInput("the document must be a mapping of keys to values, but it is a JSON %s", jsonKindNames[kind])
	}
	err = jsonv2.Unmarshal(data, target, strictOptions)
	if semantic, ok := errors.AsType[*jsonv2.SemanticError](err); ok {
		return convertSemanticError(semantic)
	}
	return err
}

var jsonKindNames = map[jsontext.Kind]string{'n': "null", 'f': "bool", 't': "bool", '"': "string", '0': "number", '[': "array", '{': "object"}

// convertSemanticError returns a BadInput error that names the key at which decoding failed.
func convertSemanticError(err *jsonv2.SemanticError) error {
	path := formatKeyPath(err.JSONPointer)
	if errors.Is(err.Err, jsonv2.ErrUnknownName) {
		key := err.JSONPointer.LastToken()
		prefix := formatKeyPath(err.JSONPointer.Parent())
		if prefix != "" {
			prefix += "."
		}
		return BadInput("unknown key %q; the nearest is %q", prefix+key, prefix+FindNearest(key, listJSONKeys(err.GoType)))
	}
	if reflect.PointerTo(err.GoType).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return BadInput("%s: %v", path, err.Err)
	}
	actual := strings.TrimSpace(jsonKindNames[err.JSONKind] + " " + string(err.JSONValue))
	return BadInput("%s must be %s, but it is a JSON %s", path, describeJSONType(err.GoType), actual)
}

// formatKeyPath joins the keys of pointer with dots, without list indexes.
func formatKeyPath(pointer jsontext.Pointer) string {
	keys := slices.DeleteFunc(slices.Collect(pointer.Tokens()), func(token string) bool {
		_, err := strconv.Atoi(token)
		return err == nil
	})
	return strings.Join(keys, ".")
}

// listJSONKeys returns the sorted JSON keys of a struct type.
func listJSONKeys(structType reflect.Type) (keys []string) {
	for field := range structType.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return keys
}

func describeJSONType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a quoted string"
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "a mapping of keys to values"
	case reflect.Bool:
		return "true or false"
	case reflect.Int:
		return "an integer"
	default:
		return "a number"
	}
}

// FindNearest returns the entry of known with the smallest edit distance to word. known must not be empty.
func FindNearest(word string, known []string) string {
	word = strings.ToLower(word[:min(len(word), 64)])
	return slices.MinFunc(known, func(a, b string) int {
		return levenshtein.ComputeDistance(word, a) - levenshtein.ComputeDistance(word, b)
	})
}
