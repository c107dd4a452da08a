package secret

import (
	"cmp"
	"encoding/json"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
)

const (
	// A shorter value cannot be told from other text.
	minValueLength = 4
	// A shorter value is matched only as a whole word.
	minSubstringLength = 8
)

type variable struct {
	name, value string
	// form is one way in which value appears in text.
	form    string
	pattern *regexp.Regexp
}

// Redactor removes from text the values of the variables that are not settings. It is safe for concurrent use.
type Redactor struct {
	classifier *Classifier
	variables  []variable
}

// NewRedactor takes NAME=value entries. A value that publicText holds is left alone, unless it is a credential.
// The classifier searches its source only for values that occur in a text.
func NewRedactor(environ []string, classifier *Classifier, publicText string) *Redactor {
	r := &Redactor{classifier: classifier}
	offline := NewClassifier(nil)
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		isPublic := strings.Contains(publicText, value) && !IsCredential(name, value)
		if len(value) < minValueLength || isPublic || offline.IsSetting(name, value) {
			continue
		}
		for _, form := range listForms(value) {
			v := variable{name: name, value: value, form: form}
			if len(form) < minSubstringLength {
				v.pattern = regexp.MustCompile(`(^|[^\pL\pN])` + regexp.QuoteMeta(strings.ToValidUTF8(form, "\uFFFD")) + `($|[^\pL\pN])`)
			}
			r.variables = append(r.variables, v)
		}
	}
	// A value that holds another is replaced first.
	slices.SortFunc(r.variables, func(a, b variable) int { return cmp.Or(len(b.form)-len(a.form), cmp.Compare(a.name, b.name)) })
	return r
}

// minLineLength keeps the short lines of a multi-line value, such as a brace, from matching other text.
const minLineLength = 16

// listForms returns value as it is, escaped as in JSON or a URL, and line by line, since a log is redacted in lines.
func listForms(value string) []string {
	var withoutHTML strings.Builder
	encoder := json.NewEncoder(&withoutHTML)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // a string always encodes
	forms := []string{value, url.QueryEscape(value)}
	for _, quoted := range []string{string(campaign.JSON(value)), strings.TrimSpace(withoutHTML.String())} {
		forms = append(forms, quoted[1:len(quoted)-1])
	}
	// A shell's exported functions are source code, whose lines are common text.
	if !strings.HasPrefix(value, "() {") {
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= minLineLength {
				forms = append(forms, line)
			}
		}
	}
	return campaign.ListDistinct(forms)
}

func (r *Redactor) isExposed(v variable, text string) bool {
	if !strings.Contains(text, v.form) || v.pattern != nil && !v.pattern.MatchString(text) {
		return false
	}
	return !r.classifier.IsSetting(v.name, v.value) && !r.classifier.isPublic(v.value)
}

// Redact replaces each secret value with the name of its variable, and each credential of a known shape with [secret].
func (r *Redactor) Redact(text string) string {
	for _, v := range r.variables {
		if !r.isExposed(v, text) {
			continue
		}
		marker := "[$" + v.name + "]"
		if v.pattern == nil {
			text = strings.ReplaceAll(text, v.form, marker)
			continue
		}
		// Two occurrences can share the character between them, which one pass consumes.
		for range 2 {
			text = v.pattern.ReplaceAllString(text, "${1}"+strings.ReplaceAll(marker, "$", "$$")+"${2}")
		}
	}
	return credentialShape.ReplaceAllStringFunc(text, func(match string) string {
		if scheme, _, isURL := strings.Cut(match, "://"); isURL {
			return scheme + "://[secret]@"
		}
		return "[secret]"
	})
}

// FindSecret describes a secret that text holds and earlierText does not, or returns "". Both may be binary.
func (r *Redactor) FindSecret(text, earlierText string) string {
	for _, v := range r.variables {
		if r.isExposed(v, text) && !r.isExposed(v, earlierText) {
			return "the value of $" + v.name + ", which is not known to be a setting (if it is no secret, unset it for this command)"
		}
	}
	for _, match := range credentialShape.FindAllString(text, -1) {
		if !strings.Contains(earlierText, match) {
			return "a credential"
		}
	}
	return ""
}

var plainWord = regexp.MustCompile(`^([a-z]+|[A-Z]+)$`)

// RedactMessage redacts a message for which no source is at hand. A value that is one plain word is left alone
// unless it is a credential, since the message's own words would match it.
func RedactMessage(message string) string {
	environ := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return plainWord.MatchString(value) && !IsCredential(name, value)
	})
	return NewRedactor(environ, NewClassifier(nil), "").Redact(message)
}
