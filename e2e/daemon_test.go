package e2e

import (
	"cmp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
)

func (a *agent) listProcessIDs(role string) (pids []int) {
	for pid, actualRole := range a.listProcesses() {
		if actualRole == role {
			pids = append(pids, pid)
		}
	}
	return pids
}

func TestTheDaemonStopsOnASignalAndAnyReaderRestartsIt(t *testing.T) {
	a := launchDemoCampaign(t)
	a.startBlockedRun()
	shims := a.listProcessIDs("shim")
	require.Len(t, shims, 1)
	for _, command := range []string{"progress", "work", "logs"} {
		daemons := a.listProcessIDs("daemon")
		require.Len(t, daemons, 1, "before %s", command)
		require.NoError(t, syscall.Kill(daemons[0], syscall.SIGTERM))
		require.Eventually(t, func() bool { return len(a.listProcessIDs("daemon")) == 0 }, time.Minute, 20*time.Millisecond)
		a.requireSuccess("audit")
		require.Empty(t, a.listProcessIDs("daemon"), "audit starts nothing")
		a.requireSuccess(command)
		require.Eventually(t, func() bool {
			log := a.readFile("campaign/controller.log")
			return strings.LastIndex(log, "daemon started") > strings.LastIndex(log, "daemon stopped")
		}, time.Minute, 20*time.Millisecond)
	}
	assert.Equal(t, shims, a.listProcessIDs("shim"), "the run is not disturbed")
	a.writeFile("outside/open", "")
	assert.Equal(t, campaign.Verified, a.requireSuccess("wait").Verdict.Outcome)

	messageCounts := map[string]int{}
	for _, entry := range decodeLines[campaign.Params](t, a.readFile("campaign/controller.log")) {
		messageCounts[cmp.Or(entry.Text("event"), entry.Text("msg"))]++
	}
	assert.Equal(t, 3, messageCounts["daemon stopped"])
	assert.Equal(t, len(a.loadState().Runs), messageCounts["run_sealed"])
}
