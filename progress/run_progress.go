package progress

import (
	"fmt"
	"time"

	"sgl-diffusion-engine/campaign"
)

// RunProgress is the stage, request and step of the active run.
type RunProgress struct {
	Run     string           `json:"run"`
	Purpose campaign.Purpose `json:"purpose"`
	Stage   string           `json:"stage"`

	// These are set while requests are scored. Holdout prompts are not shown.
	Request  int    `json:"request,omitempty"`
	Requests int    `json:"requests,omitempty"`
	Prompt   string `json:"prompt,omitempty"`
	Step     int    `json:"step,omitempty"`
	Steps    int    `json:"steps,omitempty"`

	SecondsLeft float64 `json:"seconds_left,omitempty"` // an estimate, where there is one
}

func (p RunProgress) String() string {
	text := fmt.Sprintf("%s %s", p.Run, FormatPurpose(p.Purpose))
	if p.Requests > 0 {
		text += fmt.Sprintf(" · prompt %d/%d · step %d/%d", p.Request, p.Requests, p.Step, p.Steps)
	} else if p.Stage != "" {
		text += " · " + p.Stage
	}
	if p.SecondsLeft > 0 {
		text += fmt.Sprintf(" · about %s left", convertToDuration(p.SecondsLeft))
	}
	return text
}

// FormatPurpose returns the name of a run's purpose in messages.
func FormatPurpose(purpose campaign.Purpose) string {
	if purpose == campaign.FinalVerificationRun {
		return "final verification"
	}
	return string(purpose)
}

func convertToDuration(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second)).Round(time.Second)
}
