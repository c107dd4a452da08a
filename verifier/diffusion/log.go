package diffusion

import (
	"regexp"
	"strings"

	"sgl-diffusion-engine/evidence/runlog"
)

var (
	component         = regexp.MustCompile(`Loaded (\w+): \S+ \((native|sgl-diffusion) version\)`)
	pipelineFallbacks = []string{"Falling back to diffusers backend", "Using diffusers backend", "Loaded diffusers pipeline"}
	savingErrors      = []string{"video save failed", "Cannot start NVENC", "Failed to mux audio"}
)

// ListPipelineFallbacks returns the lines that say that diffusers runs the whole pipeline.
func ListPipelineFallbacks(log string) []string {
	return runlog.FindMarkedLines(log, "", pipelineFallbacks)
}

// ListSavingErrors returns the lines that say that an output was not saved as asked.
func ListSavingErrors(log, baseline string) []string {
	return runlog.FindMarkedLines(log, baseline, savingErrors)
}

// ListComponents maps each network that a run loaded to whether it is SGLang's own. SGLang calls diffusers' version "native".
func ListComponents(log string) map[string]bool {
	own := map[string]bool{}
	for {
		// Searching for the literal first is many times faster than the pattern alone.
		start := strings.Index(log, "Loaded ")
		if start < 0 {
			return own
		}
		line, rest, _ := strings.Cut(log[start:], "\n")
		if match := component.FindStringSubmatch(line); match != nil {
			before, seen := own[match[1]]
			own[match[1]] = match[2] != "native" && (before || !seen)
		}
		log = rest
	}
}
