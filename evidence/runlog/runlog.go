// Package runlog extracts errors and marked lines from a workload's log.
package runlog

import (
	"regexp"
	"slices"
	"strings"
)

var (
	decoration = regexp.MustCompile(`\x1b\[[\d;]*[A-Za-z]|\[\d\d-\d\d \d\d:\d\d:\d\d\] `)
	exception  = regexp.MustCompile(`^\s*[\w.]*(Error|Exception)\b|error: `)
)

func splitLines(log string) []string {
	return strings.FieldsFunc(decoration.ReplaceAllString(log, ""), func(r rune) bool { return r == '\n' || r == '\r' })
}

// FormatLine returns line without colours, time stamps and surrounding whitespace, truncated to 400 characters.
func FormatLine(line string) string {
	runes := []rune(strings.TrimSpace(decoration.ReplaceAllString(line, "")))
	return string(runes[:min(len(runes), 400)])
}

// GetLastLines returns the end of a log, without colours and time stamps.
func GetLastLines(log string, count int) string {
	all := splitLines(log)
	all = all[max(0, len(all)-count):]
	for i, line := range all {
		all[i] = FormatLine(line)
	}
	return strings.Join(all, "\n")
}

// FindFirstException returns the line that names the log's first exception, which caused the later ones, and where it was raised.
func FindFirstException(log string) string {
	location := ""
	for _, line := range splitLines(log) {
		if at, ok := strings.CutPrefix(strings.TrimSpace(line), `File "`); ok {
			if _, inside, found := strings.Cut(at, "/python/sglang/"); found {
				location = ` (last in "python/sglang/` + inside + ")"
			}
		} else if exception.MatchString(line) {
			return FormatLine(line) + location
		}
	}
	return ""
}

// FormatTracebackTail returns the last lines of the log's first traceback, each on a new line and indented, or "".
func FormatTracebackTail(log string) string {
	const maxLineCount = 7
	_, rest, found := strings.Cut(log, "Traceback (most recent call last):")
	all := splitLines(rest[:min(len(rest), 1<<16)])
	end := slices.IndexFunc(all, func(line string) bool { return !strings.HasPrefix(line, " ") })
	if !found || end < 0 {
		return ""
	}
	tail := slices.DeleteFunc(all[:end+1], func(line string) bool { return strings.Trim(line, " ^~") == "" })
	return strings.ReplaceAll("\n"+GetLastLines(strings.Join(tail, "\n"), maxLineCount), "\n", "\n    ")
}

var killed = regexp.MustCompile(`signal: (killed|terminated|hangup)|exit(ed with)? code -(9|15|1)\b`)

// WasKilled reports whether a failure is the death of the driver or of a worker by a signal from another process.
func WasKilled(failure string) bool { return killed.MatchString(failure) }

// FindInfrastructureError returns the line of a failed run that no change to SGLang could have caused, or "".
func FindInfrastructureError(log string) string {
	return strings.Join(FindMarkedLines(log, "", []string{
		"No space left on device", "Disk quota exceeded", "Input/output error", "Stale file handle", "Address already in use",
		"uncorrectable ECC error", "busy or unavailable", "No CUDA GPUs are available",
	}), "\n")
}

// FindMarkedLines returns the first line that holds each marker, for the markers that the baseline's log lacks.
func FindMarkedLines(log, baseline string, markers []string) (found []string) {
	for _, marker := range markers {
		if before, after, isPresent := strings.Cut(log, marker); isPresent && !strings.Contains(baseline, marker) {
			before = before[strings.LastIndexAny(before, "\r\n")+1:]
			if end := strings.IndexAny(after, "\r\n"); end >= 0 {
				after = after[:end]
			}
			found = append(found, FormatLine(decoration.ReplaceAllString(before, "")+marker+decoration.ReplaceAllString(after, "")))
		}
	}
	return found
}
