package export

import (
	"bytes"
	"fmt"
	"mime"
	"slices"
	"strings"
	"time"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence/archive"
	"sgl-diffusion-engine/progress"
)

const commitLineWidth = 72

// commit groups the accepted candidates of one technique.
type commit struct {
	layers []campaign.Candidate
	paths  []string
	diff   []byte
	// Within one patch, git apply removes every file before it writes any.
	removed []string
}

func hasCommonPath(paths, others []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return slices.Contains(others, path) })
}

// groupCommits puts each layer into its technique's commit. It starts another only where the order of two changes to a file needs that.
func groupCommits(archive archive.Archive, state campaign.State) (commits []*commit, err error) {
	for _, layer := range state.ListLayers(state.Top) {
		change, err := archive.ReadChange(layer)
		if err != nil {
			return nil, err
		}
		diff, err := archive.ReadDiff(layer)
		if err != nil {
			return nil, err
		}
		var paths, removed []string
		for _, edit := range change.Edits {
			paths = append(paths, edit.Path)
			if edit.Removed {
				removed = append(removed, edit.Path)
			}
		}
		var target *commit
		for _, earlier := range slices.Backward(commits) {
			if earlier.layers[0].Technique == layer.Technique && !hasCommonPath(removed, earlier.paths) && !hasCommonPath(paths, earlier.removed) {
				target = earlier
			}
			if target != nil || hasCommonPath(paths, earlier.paths) {
				break
			}
		}
		if target == nil {
			target = &commit{}
			commits = append(commits, target)
		}
		target.layers, target.paths, target.diff = append(target.layers, layer), append(target.paths, paths...), append(target.diff, diff...)
		target.removed = append(target.removed, removed...)
	}
	// git am refuses a commit that changes no file.
	return slices.DeleteFunc(commits, func(c *commit) bool { return len(c.diff) == 0 }), nil
}

// formatMailbox returns the stack as an mbox file for git am. The subjects follow SGLang's convention.
func formatMailbox(archive archive.Archive, state campaign.State) ([]byte, error) {
	commits, err := groupCommits(archive, state)
	var box bytes.Buffer
	for _, c := range commits {
		subject := fmt.Sprintf("[diffusion] %s: speed up %s", c.layers[0].Technique, formatOneLine(getPublicModelName(state.LaunchConfig.Workload.Model)))
		fmt.Fprintf(&box, "From %s Mon Sep 17 00:00:00 2001\nFrom: %s <%[2]s@localhost>\nDate: %s\nSubject: [PATCH] %s\nContent-Type: text/plain; charset=UTF-8\n\n",
			c.layers[0].Build.Commit, producer, state.LaunchConfig.LaunchedAt.Format(time.RFC1123Z), mime.QEncoding.Encode("UTF-8", subject))
		fmt.Fprintf(&box, "%s---\n%s\n", formatCommitBody(state, c.layers), c.diff)
	}
	return box.Bytes(), err
}

// formatCommitBody describes layers, and ends with the stack's result. Every line of it that could start with a
// user's text is indented, so that none can pass for a header or a diff.
func formatCommitBody(state campaign.State, layers []campaign.Candidate) string {
	anonymizer, result := newAnonymizer(state), state.GetStackResult()
	isSingleLayer := len(state.ListLayers(state.Top)) == 1
	var body strings.Builder
	for _, layer := range layers {
		body.WriteString(wrapIndented("* " + anonymizer.anonymizeText(layer.Delivery.Hypothesis)))
		for _, setting := range progress.ListSettings(anonymizer.anonymizeActivation(layer.Delivery.Activation)) {
			body.WriteString("  " + formatOneLine(setting.Name+": "+setting.Value) + "\n")
		}
		if !isSingleLayer {
			fmt.Fprintf(&body, "  Gain: %s.\n", describeGain(state, layer))
		}
	}
	scope := "With all changes and settings of this series"
	if isSingleLayer {
		scope = "Measured"
	}
	fmt.Fprintf(&body, "\n%s on %s:\n  %s over the baseline, quality class %s\n", scope, formatOneLine(progress.DescribeDevices(state.LaunchConfig)),
		progress.FormatInterval(result.Speedup, result.SpeedupLow, result.SpeedupHigh), result.QualityClass)
	if result.Seconds > 0 {
		fmt.Fprintf(&body, "  %s per request\n", progress.FormatLatencies(result.BaselineSeconds, result.Seconds))
	}
	if result.IsFromHoldout {
		body.WriteString("\n" + wrapIndented(progress.HoldoutNote))
	}
	return body.String()
}

// describeGain returns what layer adds to the layers below it.
func describeGain(state campaign.State, layer campaign.Candidate) string {
	gain := progress.FormatSpeedup(progress.GetDisplayedVerdict(state, layer.ID).Gain)
	if layer.Parent == campaign.Base {
		return gain + " over the baseline"
	}
	return gain + " on top of the earlier changes"
}

// wrapIndented breaks text between words at commitLineWidth, and indents every line but the first.
func wrapIndented(text string) string {
	var lines []string
	for word := range strings.FieldsSeq(formatOneLine(text)) {
		last := len(lines) - 1
		if last < 0 || len(lines[last]) > 1 && len(lines[last])+len(word)+3 > commitLineWidth {
			lines = append(lines, word)
		} else {
			lines[last] += " " + word
		}
	}
	return strings.Join(lines, "\n  ") + "\n"
}
