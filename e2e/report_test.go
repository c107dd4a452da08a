package e2e

import (
	"bufio"
	"encoding/json"
	"net/url"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/cmd/sgl-diffusion-engine/demo"
)

// browse opens a file in Chromium, and returns a function that gives the value of a script in that page.
func (a *agent) browse(name string) (evaluate func(script string) string) {
	a.Helper()
	theirs, commands, err := os.Pipe()
	require.NoError(a, err)
	replies, theirReplies, err := os.Pipe()
	require.NoError(a, err)
	browser := a.buildCommand(requireProgram(a, "chromium"), "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe", "--user-data-dir="+a.getPath("browser"))
	if browser.ExtraFiles = []*os.File{theirs, theirReplies}; os.Geteuid() == 0 {
		browser.Args = append(browser.Args, "--no-sandbox")
	}
	require.NoError(a, browser.Start())
	require.NoError(a, replies.SetReadDeadline(time.Now().Add(3*time.Minute)))
	lines, id, session := bufio.NewReader(replies), 0, ""
	call := func(method string, params map[string]any) campaign.Params {
		id++
		_, err := commands.Write(append(campaign.JSON(map[string]any{"id": id, "method": method, "params": params, "sessionId": session}), 0))
		require.NoError(a, err)
		for {
			line, err := lines.ReadBytes(0)
			require.NoError(a, err)
			var reply struct {
				ID     int
				Result campaign.Params
			}
			if require.NoError(a, json.Unmarshal(line[:len(line)-1], &reply)); reply.ID == id {
				return reply.Result
			}
		}
	}
	a.Cleanup(func() {
		_, _ = commands.Close(), browser.Wait() // it ends with its pipe
		a.waitForShell(`rm -r browser`)
	})
	target := call("Target.createTarget", map[string]any{"url": (&url.URL{Scheme: "file", Path: a.getPath(name)}).String()}).Text("targetId")
	session = call("Target.attachToTarget", map[string]any{"targetId": target, "flatten": true}).Text("sessionId")
	evaluate = func(script string) string {
		return decodeAs[campaign.Params](a, call("Runtime.evaluate", map[string]any{"expression": script, "returnByValue": true})["result"]).Text("value")
	}
	for evaluate(`location.protocol + document.readyState`) != "file:complete" {
		time.Sleep(50 * time.Millisecond)
	}
	return evaluate
}

func TestTheReportInABrowser(t *testing.T) {
	requireProgram(t, "chromium")
	const hostile = `</pre></title><img class=owned src=x onerror="document.title='owned'"><script>document.title='owned'</script>`
	a := newAgent(t)
	a.writeFile("prompts.txt", hostile+"\nb\nc\nd\ne\n")
	a.launch(demoCommand, "--machine", hostile)
	a.requireSuccess("report")
	a.prepare(getCandidate(t, "cheat"))
	a.requireExit(4, "submit")
	win := getCandidate(t, "lossy-win")
	win.Delivery["hypothesis"], win.Edits = hostile, append(win.Edits, demo.Edit{Path: "NOTES.md", New: hostile + "\n"})
	a.prepare(win)
	a.requireSuccess("review", "--run", a.requireSuccess("measure").Verdict.Run, "--pass", "--note", hostile)
	a.requireSuccess("submit")
	a.requireSuccess("report")

	evaluate := a.browse("report.html")
	for script, expected := range map[string]string{
		`document.querySelectorAll(".owned, script, [src]:not([src^='data:'])").length`: "1",
		`document.title.split(":")[0]`: "miniature/waves",
		`document.body.textContent.split(` + string(campaign.JSON(hostile)) + `).length - 1`: "6",
		`[...document.images].filter(image => image.naturalWidth == 32).length`:              "20",
		`document.querySelectorAll("#rounds .interval").length`:                              "1",
		`document.querySelector("#c0001").textContent.includes("workload_changed")`:          "true",
		`document.querySelectorAll("polyline").length`:                                       "10",
		`const slider = document.querySelector("input"); slider.value = 20; slider.dispatchEvent(new Event("input"));
		 document.querySelector(".wipe img + img").style.clipPath`: "inset(0px 80% 0px 0px)",
	} {
		assert.Equal(t, expected, evaluate(script), script)
	}
}
