package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Quote returns text as one word for Bash. It drops NUL bytes, which no argument can hold.
func Quote(text string) string {
	quoted, _ := syntax.Quote(strings.ReplaceAll(text, "\x00", ""), syntax.LangBash) // Bash can quote every other string
	return quoted
}

// QuoteAll makes a shell command of words.
func QuoteAll(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return strings.Join(quoted, " ")
}
