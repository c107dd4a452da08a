package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/charmbracelet/x/term"
	"github.com/urfave/cli/v3"

	"sgl-diffusion-engine/progress"
)

const watchInterval = 500 * time.Millisecond

var progressSpec = commandSpec{
	name: "progress", alias: "status", usage: "show the campaign's speed-up, cost, techniques and active run",
	flags:   []cli.Flag{newBoolFlag("watch", "refresh until the campaign ends: redraw on a terminal, and otherwise print each change")},
	handler: newHandler(runProgress),
}

// progressResponse takes schema_version, status, epoch, current and never_tried from Progress, which shadows the envelope's.
type progressResponse struct {
	campaignEnvelope
	progress.Progress
}

func runProgress(inv *invocation) (*progressResponse, error) {
	isTerminal, hasColor := inv.detectTerminal()
	printedSeq, printedLineCount := 0, 0
	for {
		summary, err := inv.loadCurrentSummary()
		if err != nil {
			return nil, err
		}
		current := summary.Progress
		view := current.Render(hasColor)
		if printedLineCount > 0 {
			fmt.Printf("\x1b[%dA\x1b[J", printedLineCount)
		}
		switch {
		case !inv.Bool("watch") || current.Status.IsFinal():
			inv.text.WriteString(view)
			inv.addStatusFields(summary.Position)
			return &progressResponse{Progress: current}, nil
		case isTerminal && !inv.isJSON:
			// Auto-wrap is disabled, since a wrapped line would make printedLineCount wrong.
			fmt.Print("\x1b[?7l" + view + "\x1b[?7h")
			printedLineCount = strings.Count(view, "\n")
		case summary.Seq != printedSeq && inv.isJSON:
			logProgress("%s: %s", current.Status, current.Current)
		case summary.Seq != printedSeq:
			fmt.Println(view)
		}
		printedSeq = summary.Seq
		time.Sleep(watchInterval)
	}
}

// detectTerminal describes the client's stdout.
func (inv *invocation) detectTerminal() (isTerminal, hasColor bool) {
	if inv.caller != nil {
		return inv.caller.IsTerminal, inv.caller.HasColor
	}
	isTerminal = term.IsTerminal(os.Stdout.Fd()) && os.Getenv("TERM") != "dumb"
	return isTerminal, isTerminal && os.Getenv("NO_COLOR") == ""
}

// loadCurrentSummary returns the cached summary, with the elapsed time and the active run updated.
func (inv *invocation) loadCurrentSummary() (progress.CachedSummary, error) {
	summary, err := inv.loadSummary()
	if err != nil {
		return summary, err
	}
	if !summary.Progress.Status.IsFinal() {
		summary.Progress.ElapsedSeconds += time.Since(summary.Progress.UpdatedAt).Round(time.Second).Seconds()
	}
	if !summary.HasActiveRun {
		return summary, nil
	}
	state, err := inv.campaign.LoadState()
	if err != nil {
		return summary, err
	}
	summary.Progress.ActiveRun = inv.campaign.DescribeActiveRun(state)
	return summary, nil
}
