// Package campaign holds the vocabulary and the rules of a campaign: what was asked, what happened and what is
// legal next. It touches no file, clock or process.
package campaign

import "fmt"

// Codes of an Error. Each has its own exit code.
const (
	CodeBadInput = "bad_input"
	CodeIllegal  = "illegal_state"
)

// Error is a failure that the caller can correct.
type Error struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// BadInput refuses what the user typed or wrote.
func BadInput(format string, args ...any) error {
	return &Error{CodeBadInput, fmt.Sprintf(format, args...)}
}

// Illegal refuses a command that would be fine in another state.
func Illegal(format string, args ...any) error {
	return &Error{CodeIllegal, fmt.Sprintf(format, args...)}
}
