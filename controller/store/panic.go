package store

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
)

const (
	bboltPrefix  = "go.etcd.io/bbolt"
	modulePrefix = "sgl-diffusion-engine/"
)

// convertPanic returns the error for a recovered value. It must be called by the deferred function that recovered it.
// Only a memory fault or a panic raised in bbolt is ErrDamaged: a repair cannot fix a bug in this program.
func convertPanic(value any, isCommitted bool) error {
	origin := findPanicOrigin()
	// A nil dereference has no Addr method.
	_, isMemoryFault := value.(interface{ Addr() uintptr })
	if isMemoryFault || strings.HasPrefix(origin.Function, bboltPrefix) {
		return newDamagedError(value)
	}
	effect := File + " is unchanged"
	if isCommitted {
		effect = "the transaction was already committed, and " + File + " is intact"
	}
	return fmt.Errorf("internal error: panic in %s (%s:%d): %v; %s", origin.Function, filepath.Base(origin.File), origin.Line, value, effect)
}

// findPanicOrigin returns the innermost frame of the panicking stack that belongs to bbolt or to this module.
func findPanicOrigin() runtime.Frame {
	counters := make([]uintptr, 256)
	frames := runtime.CallersFrames(counters[:runtime.Callers(0, counters)])
	isBelowPanic := false
	for {
		frame, hasMore := frames.Next()
		isKnown := strings.HasPrefix(frame.Function, bboltPrefix) || strings.HasPrefix(frame.Function, modulePrefix)
		if isBelowPanic && isKnown || !hasMore {
			return frame
		}
		isBelowPanic = isBelowPanic || frame.Function == "runtime.gopanic"
	}
}
