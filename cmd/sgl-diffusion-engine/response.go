package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/secret"
	"sgl-diffusion-engine/progress"
)

// response accumulates a command's output: text by default, and body with --json.
type response struct {
	isJSON   bool
	text     strings.Builder
	body     responseBody
	status   statusFields
	next     [][]string
	failure  *campaign.Error
	exitCode int
}

// responseBody is a command's JSON object. A struct implements it by embedding envelope or campaignEnvelope.
type responseBody interface {
	setCommonFields(envelope, statusFields)
}

// envelope has the keys of every JSON response.
type envelope struct {
	SchemaVersion int             `json:"schema_version"`
	Next          [][]string      `json:"next"`
	Error         *campaign.Error `json:"error,omitempty"`
}

func (e *envelope) setCommonFields(common envelope, _ statusFields) { *e = common }

// statusFields describes the campaign. Its keys are absent if no campaign state was loaded.
type statusFields struct {
	Campaign string          `json:"campaign,omitzero"`
	Status   campaign.Status `json:"status,omitzero"`
	Epoch    *int            `json:"epoch,omitzero"`
	Current  *string         `json:"current,omitzero"`
	// ListUntried is nil until the campaign has ended.
	NeverTried []string `json:"never_tried,omitzero"`
}

// campaignEnvelope has the common keys of a command that operates on a campaign.
type campaignEnvelope struct {
	envelope
	statusFields
}

func (e *campaignEnvelope) setCommonFields(common envelope, status statusFields) {
	e.envelope = common
	e.statusFields = status
}

// errorResponse is printed for a command that failed without a body.
type errorResponse struct{ campaignEnvelope }

// appendLine adds a line to the text output, with control characters escaped.
func (r *response) appendLine(format string, args ...any) {
	r.text.WriteString(progress.EscapeControls(fmt.Sprintf(format, args...)) + "\n")
}

// logProgress writes a line to stderr immediately, with control characters escaped.
func logProgress(format string, args ...any) {
	fmt.Fprintln(os.Stderr, progress.EscapeControls(fmt.Sprintf(format, args...)))
}

// setError records err. It is the only function that maps errors to exit codes.
func (r *response) setError(err error) {
	r.failure = &campaign.Error{Code: "failure", Message: secret.RedactMessage(err.Error())}
	if known, ok := errors.AsType[*campaign.Error](err); ok {
		r.failure.Code = known.Code
	}
	switch r.failure.Code {
	case campaign.CodeBadInput:
		r.exitCode = exitBadInput
	case campaign.CodeIllegal:
		r.exitCode = exitIllegal
	default:
		r.exitCode = exitFailure
	}
	if r.body == nil {
		r.body = &errorResponse{}
	}
}

// fillCommonFields copies the envelope and the status fields into body.
func (r *response) fillCommonFields(body responseBody) {
	body.setCommonFields(envelope{SchemaVersion: campaign.SchemaVersion, Next: append([][]string{}, r.next...), Error: r.failure}, r.status)
}

// printOutput writes the response. Without a body (help, internal and forwarded commands) it writes nothing.
func (r *response) printOutput() {
	if r.body == nil {
		return
	}
	if !r.isJSON {
		fmt.Print(r.text.String())
		if r.failure != nil {
			logProgress("error: %s", r.failure.Message)
		}
		return
	}
	r.fillCommonFields(r.body)
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(r.body); err != nil {
		logProgress("error: write the JSON response: %v", err)
		r.exitCode = exitFailure
	}
}
