package export

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestUserTextCannotBecomeMarkup(t *testing.T) {
	assert.Equal(t, `\- \[a\](b) \@c`, escapeMarkdown("- [a](b)\n@c"))
	assert.Equal(t, `1\. first`, escapeMarkdown("1. first"))
	assert.Equal(t, "1.5 times", escapeMarkdown("1.5 times"))
	assert.Equal(t, "`` a` <b> ``", formatCodeSpan("a`\n<b>"))
	assert.Equal(t, "````sh\n```\n\uFFFD[2J\n````", formatCodeBlock("sh", "```\n\x1b[2J\n"))
}
