package progress

import (
	"fmt"
	"math"
	"strings"
	"unicode"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
)

// EscapeControls makes text safe for a terminal: a prompt or a log line cannot move the cursor or set the title.
func EscapeControls(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// Render draws the bars and the table of techniques.
func (p Progress) Render(colour bool) string {
	var bold, green lipgloss.Style
	if colour {
		bold, green = bold.Bold(true), green.Foreground(lipgloss.Green)
	}
	renderBar := func(share float64) string {
		const width = 20
		filled := int(math.Round(width * min(1, max(0, share))))
		return "[" + green.Render(strings.Repeat("█", filled)) + strings.Repeat("░", width-filled) + "]"
	}
	var view strings.Builder
	writeLine := func(format string, args ...any) { fmt.Fprintf(&view, format+"\n", args...) }

	machine := p.Machine
	if p.Platform == "cpu" {
		machine = truncateLine(machine, 12) + " (CPU)"
	}
	writeLine("%s\n", bold.Render(fmt.Sprintf("%s · %s · TARGET %.2fx", truncateLine(p.Model, 40), truncateLine(machine, 18), p.Target)))
	writeLine("performance %s %s / %.2fx", renderBar((p.StackSpeedup-1)/(p.Target-1)), FormatSpeedup(p.StackSpeedup), p.Target)
	writeLine("search      %s %d / %d rounds", renderBar(float64(p.Search.RoundsUsed)/float64(max(1, p.Search.RoundBudget))), p.Search.RoundsUsed, p.Search.RoundBudget)
	elapsed := int(p.ElapsedSeconds)
	writeLine("phase       %s · epoch %d · elapsed %02d:%02d:%02d", p.Status, p.Epoch, elapsed/3600, elapsed/60%60, elapsed%60)
	if p.BaselineSeconds > 0 {
		writeLine("latency     %s baseline -> %s integrated", formatViewSeconds(p.BaselineSeconds), formatViewSeconds(p.StackSeconds))
	} else {
		writeLine("latency     not measured yet")
	}
	if p.Stack.IsFromHoldout {
		writeLine("            on the holdout prompts, which showed clearly less")
	}
	for _, scenario := range p.Stack.Scenarios {
		writeLine("scenario    %s: %s, %s -> %s", truncateLine(scenario.Name, 34), FormatSpeedup(scenario.Speedup),
			formatViewSeconds(scenario.BaselineSeconds), formatViewSeconds(scenario.Seconds))
	}
	writeLine("cost        %s", p.formatCost())
	if p.Ceiling.Estimate > 0 {
		writeLine("ceiling     about %.2fx from removing overhead alone", p.Ceiling.Estimate)
	}
	writeLine("tokens      unavailable")
	if p.ActiveRun != nil {
		writeLine("run         %s", truncateLine(p.ActiveRun.String(), viewWidth-12))
	}
	if p.ActiveRun != nil && p.ActiveRun.Prompt != "" {
		writeLine("            %s", truncateLine(p.ActiveRun.Prompt, viewWidth-12))
	}
	writeLine("")

	const row = "%-18s %-12s %-12s %7v %13s"
	writeLine("%s", bold.Render(fmt.Sprintf(row, "technique", "state", "gate", "rounds", "isolated e2e")))
	for _, status := range p.Techniques {
		gain := "-"
		if members := p.Stack.Members; len(members) == 1 && members[0].Technique == status.Technique {
			gain = FormatSpeedup(members[0].Gain)
		} else if status.BestGain > 0 {
			gain = FormatSpeedup(status.BestGain)
		}
		writeLine(row, status.Technique, status.State, status.Gate, status.Rounds, gain)
	}
	writeLine("%s", strings.Repeat("-", 66))
	writeLine(row+"\n", "integrated stack", "", "", "", FormatSpeedup(p.StackSpeedup))
	writeLine("%s", ansi.Wrap("current: "+truncateLine(p.Current, 4*viewWidth), viewWidth, ""))
	return view.String()
}

const viewWidth = 80

// formatViewSeconds prints at least 4 decimals and at least 4 significant digits.
func formatViewSeconds(seconds float64) string {
	return fmt.Sprintf("%.*fs", max(4, getSecondsDecimals(seconds)), seconds)
}

// truncateLine returns text on one line of at most width cells, with its control characters replaced.
func truncateLine(text string, width int) string {
	return ansi.Truncate(EscapeControls(strings.Join(strings.Fields(text), " ")), width, "…")
}

func (p Progress) formatCost() string {
	text := fmt.Sprintf("%.2f", p.GPUSeconds/3600)
	if p.BudgetHours > 0 {
		text += fmt.Sprintf(" of %g", p.BudgetHours)
	}
	if p.Platform == "cpu" {
		text += " CPU hours"
	} else {
		text += " GPU hours"
	}
	if p.NextRunSeconds > 0 {
		text += fmt.Sprintf(" · a run costs about %s", convertToDuration(p.NextRunSeconds))
	}
	return text
}
