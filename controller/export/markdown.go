package export

import (
	"regexp"
	"strings"

	"sgl-diffusion-engine/progress"
)

var (
	markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|&#@!~$]")
	// blockMarker matches the start of a list item or a thematic break, up to the character to escape.
	blockMarker = regexp.MustCompile(`^(\d+)([.)](?: |$))|^()([-+=])`)
)

// formatOneLine collapses white space and replaces control characters.
func formatOneLine(text string) string {
	return progress.EscapeControls(strings.Join(strings.Fields(text), " "))
}

// escapeMarkdown keeps text from acting as Markdown or HTML.
func escapeMarkdown(text string) string {
	return blockMarker.ReplaceAllString(markup.ReplaceAllString(formatOneLine(text), `\$0`), `$1$3\$2$4`)
}

// buildFence returns at least minLength backticks, and more than any run of them in text.
func buildFence(text string, minLength int) string {
	fence := strings.Repeat("`", minLength)
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence
}

// formatCodeSpan returns text as inline code. It is not safe in a table cell, which a vertical bar ends even in code.
func formatCodeSpan(text string) string {
	text = formatOneLine(text)
	fence := buildFence(text, 1)
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}

// formatCodeBlock returns text as a fenced block that text cannot close.
func formatCodeBlock(language, text string) string {
	fence := buildFence(text, 3)
	return fence + language + "\n" + progress.EscapeControls(strings.TrimSuffix(text, "\n")) + "\n" + fence
}
