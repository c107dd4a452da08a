// Package diffusion is the engine for SGLang Diffusion: its commands, its requests and the Python that drives it.
package diffusion

import (
	"regexp"
	"strconv"
)

// Engine implements engine.Engine.
type Engine struct{}

// SGLang shows its steps only in a tqdm bar, which has no label.
var stepBar = regexp.MustCompile(`(?m)(?:^|\r) *\d+%\|[^|]*\| (\d+)/\d+ \[`)

// CountCompletedSteps returns how many denoising steps the last request in a log has finished.
func (Engine) CountCompletedSteps(log string) int {
	matches := stepBar.FindAllStringSubmatch(log, -1)
	if len(matches) == 0 {
		return 0
	}
	done, _ := strconv.Atoi(matches[len(matches)-1][1]) // digits only
	return done
}
