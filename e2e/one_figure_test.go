package e2e

import (
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/progress"
)

var (
	speedupPattern = regexp.MustCompile(`\d+\.\d+x`)
	// latencyPattern captures the latency of a whole request, before and after, in each form that a view prints.
	latencyPattern = regexp.MustCompile(`(?:latency:? +(?:\| )?|from |baseline: |Whole request<td class="figure">|cpu, |\n  )([\d.]+) ?s (?:→|to|\||baseline ->) ([\d.]+) ?s`)
	// ceilingPattern matches the one line of progress whose ratio is an estimate.
	ceilingPattern = regexp.MustCompile(`(?m)^ceiling .*`)
)

// requireOneFigure checks that text shows no speed-up but expected's and the target, and no latencies but expected's.
func requireOneFigure(t *testing.T, name, text string, expected campaign.StackResult) {
	t.Helper()
	speedups := campaign.ListDistinct(speedupPattern.FindAllString(ceilingPattern.ReplaceAllString(text, ""), -1))
	speedups = slices.DeleteFunc(speedups, func(speedup string) bool { return speedup == "1000.00x" })
	assert.Equal(t, []string{progress.FormatSpeedup(expected.Speedup)}, speedups, "%s:\n%s", name, text)
	latencies := latencyPattern.FindAllStringSubmatch(text, -1)
	require.NotEmpty(t, latencies, "%s:\n%s", name, text)
	for _, latency := range latencies {
		before, err := strconv.ParseFloat(latency[1], 64)
		require.NoError(t, err)
		after, err := strconv.ParseFloat(latency[2], 64)
		require.NoError(t, err)
		assert.InEpsilon(t, expected.Seconds, after, 0.001, "%s: %s", name, latency[0])
		assert.InEpsilon(t, expected.Speedup, before/after, 0.002, "%s: %s", name, latency[0])
	}
}

func TestOneWinHasOneSpeedupInEveryView(t *testing.T) {
	a := launchDemoCampaign(t)
	win := getCandidate(t, "exact-win")
	worktree := a.requireSuccess("claim", "--technique", "kernel").WorkOrder.Worktree
	win.Delivery["hypothesis"] = "Profiled in " + worktree + " of " + a.campaign
	a.prepare(win)
	runText := func(args ...string) string { return a.runShell(`"$@"`, append([]string{binary}, args...)...) }

	submitted := runText("submit")
	accepted := a.loadState().GetStackResult()
	require.Greater(t, accepted.Speedup, 1.0)
	requireOneFigure(t, "submit", submitted, accepted)

	views := map[string]string{"export": runText("export", "--out", "bundle", "--verify"), "progress": runText("progress")}
	a.requireSuccess("report")
	for _, name := range []string{"report.html", "bundle/commits.mbox", "bundle/PULL_REQUEST.md"} {
		views[name] = a.readFile(name)
	}
	manifest := a.readManifest()
	require.True(t, manifest.HasPassedFinalVerification)
	// On a busy machine the holdout prompts may show clearly less, and then every view has their figure.
	if !manifest.Results.IsFromHoldout {
		assert.InDelta(t, accepted.Speedup, manifest.Results.Speedup, 0)
	}
	for name, text := range views {
		requireOneFigure(t, name, text, manifest.Results.StackResult)
	}
	for _, name := range []string{"bundle/commits.mbox", "bundle/PULL_REQUEST.md"} {
		assert.NotRegexp(t, t.Name()+"|work/campaign", views[name], name)
	}

	a.runShell(`cp -r campaign moved`)
	a.requireSuccess("audit", "--campaign", "moved", "--bundle", "bundle")
	a.writeFile("bundle/comparison.png", "of an earlier stack")
	assert.Contains(t, a.requireExit(4, "audit", "--bundle", "bundle").Mismatches[0], "has no picture now")
}
