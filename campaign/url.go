package campaign

import (
	"regexp"
	"strings"
)

var urlUser = regexp.MustCompile(`://[^/\s@]+@`)

// WithoutURLUser removes the credentials from every URL in text.
func WithoutURLUser(text string) string { return urlUser.ReplaceAllString(text, "://") }

// IsHTTPURL reports whether an input source is a URL and not a path.
func IsHTTPURL(source string) bool {
	return strings.HasPrefix(source, "http://") || strings.HasPrefix(source, "https://")
}

// DescribeSource returns an input source without a URL's credentials and query, which may be a signature.
func DescribeSource(source string) string {
	if IsHTTPURL(source) {
		source, _, _ = strings.Cut(WithoutURLUser(source), "?")
	}
	return source
}
