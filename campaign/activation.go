package campaign

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// Scalar is text that may have been written as a bare number or boolean.
type Scalar string

// UnmarshalJSON keeps a number as it was typed.
func (s *Scalar) UnmarshalJSON(data []byte) error {
	if data[0] == '{' || data[0] == '[' || data[0] == 'n' {
		return BadInput("%.60s must be a string, a number or a boolean", data)
	}
	*s = Scalar(scalarText(data))
	return nil
}

// ConvertToStrings converts scalars to strings.
func ConvertToStrings(scalars []Scalar) []string {
	words := make([]string, len(scalars))
	for i, scalar := range scalars {
		words[i] = string(scalar)
	}
	return words
}

// Env maps environment variables to their values.
type Env map[string]Scalar

// Params are named JSON values. They stay raw because Python tells 4 from 4.0, and a seed may exceed a float.
type Params map[string]json.RawMessage

// Number returns the value of name, or 0 if it is not a number.
func (p Params) Number(name string) float64 {
	var number float64
	_ = json.Unmarshal(p[name], &number) // absent or of another kind: stays 0
	return number
}

// Text returns the value of name without quotes.
func (p Params) Text(name string) string { return scalarText(p[name]) }

// Has reports whether name has a value other than null.
func (p Params) Has(name string) bool { return p[name] != nil && string(p[name]) != "null" }

// Overlay returns a new map in which later layers override earlier ones.
func Overlay[M ~map[string]V, V any](layers ...M) M {
	merged := M{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	return merged
}

// Activation is how a change is switched on.
type Activation struct {
	Env            Env      `json:"env,omitzero"`
	ServerArgs     []Scalar `json:"server_args,omitzero"`
	SamplingParams Params   `json:"sampling_params,omitzero"`
}

// With returns a, overridden by later.
func (a Activation) With(later Activation) Activation {
	return Activation{
		Env:            Overlay(a.Env, later.Env),
		ServerArgs:     OverrideFlags(a.ServerArgs, later.ServerArgs),
		SamplingParams: Overlay(a.SamplingParams, later.SamplingParams),
	}
}

// Contains reports whether every setting of part is in a. Of a JSON object, only part's own keys count.
func (a Activation) Contains(part Activation) bool {
	flags := ParseFlags(a.ServerArgs)
	for _, expected := range ParseFlags(part.ServerArgs) {
		if !slices.ContainsFunc(flags, func(flag Flag) bool { return flag.Name == expected.Name && flag.getValue() == expected.getValue() }) {
			return false
		}
	}
	for name, value := range part.Env {
		if a.Env[name] != value {
			return false
		}
	}
	return a.SamplingParams.contains(part.SamplingParams)
}

func (p Params) contains(part Params) bool {
	for name, expected := range part {
		var whole, inner Params
		if json.Unmarshal(expected, &inner) != nil || json.Unmarshal(p[name], &whole) != nil {
			if p.Text(name) != part.Text(name) {
				return false
			}
		} else if !whole.contains(inner) {
			return false
		}
	}
	return true
}

// Flag is one option of a command line.
type Flag struct {
	Name   string // without dashes, spelt with underscores
	Values []string
	words  []Scalar
}

func (f Flag) getValue() string { return cmp.Or(strings.Join(f.Values, " "), "true") }

// ParseFlags groups a command line's words by option.
func ParseFlags(words []Scalar) []Flag {
	var flags []Flag
	for _, word := range words {
		if option, ok := strings.CutPrefix(string(word), "--"); ok {
			name, value, joined := strings.Cut(option, "=")
			flag := Flag{Name: strings.ReplaceAll(name, "-", "_"), words: []Scalar{word}}
			if joined {
				flag.Values = []string{value}
			}
			flags = append(flags, flag)
		} else if len(flags) > 0 {
			last := &flags[len(flags)-1]
			last.Values, last.words = append(last.Values, string(word)), append(last.words, word)
		}
	}
	return flags
}

// OverrideFlags adds later's options to earlier's. A repeated option keeps its position, so that restating an
// activation changes nothing.
func OverrideFlags(earlier, later []Scalar) []Scalar {
	flags := ParseFlags(earlier)
	for _, flag := range ParseFlags(later) {
		if i := slices.IndexFunc(flags, func(f Flag) bool { return f.Name == flag.Name }); i >= 0 {
			flags[i] = flag
		} else {
			flags = append(flags, flag)
		}
	}
	words := []Scalar{}
	for _, flag := range flags {
		words = append(words, flag.words...)
	}
	return words
}
