package trace

import (
	"fmt"
	"strconv"
	"strings"
)

// defect is a kind of fault that a trace can be digested in spite of.
type defect int

const (
	invalidTime defect = iota
	invalidEncoding
	repairedEvent
	skippedEvent
	defectKindCount
)

var defectMessages = [defectKindCount]string{
	invalidTime:     "skipped events whose ts or dur is negative or not a number",
	invalidEncoding: `replaced invalid UTF-8 with "?" in names`,
	repairedEvent:   "skipped invalid JSON inside events, and kept their names and times",
	skippedEvent:    "skipped events that are incomplete or not valid JSON",
}

const maxListedOffsets = 3

// defectLog counts one file's defects in constant space. Offsets are into the decompressed JSON.
type defectLog struct {
	counts  [defectKindCount]int
	offsets [defectKindCount][]string
	// fileNotices describe defects of the file as a whole.
	fileNotices []string
}

func (l *defectLog) addDefect(kind defect, offset int64) {
	l.counts[kind]++
	if len(l.offsets[kind]) < maxListedOffsets {
		l.offsets[kind] = append(l.offsets[kind], strconv.FormatInt(offset, 10))
	}
}

// formatNotices returns one notice for each kind of defect in the file fileName.
func (l *defectLog) formatNotices(fileName string) (notices []string) {
	for _, notice := range l.fileNotices {
		notices = append(notices, fileName+": "+notice)
	}
	for kind, count := range l.counts {
		if count == 0 {
			continue
		}
		offsets := strings.Join(l.offsets[kind], ", ")
		if count > maxListedOffsets {
			offsets += ", ..."
		}
		notices = append(notices, fmt.Sprintf("%s: %s (count: %d; at JSON byte %s)", fileName, defectMessages[kind], count, offsets))
	}
	return notices
}
