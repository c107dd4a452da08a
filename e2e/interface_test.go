package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
)

func TestInstalledProgramsRunTheDemo(t *testing.T) {
	root, err := filepath.Abs("..")
	require.NoError(t, err)
	_, err = os.Stat(filepath.Join(root, ".git"))
	skipWithout(t, err == nil && os.Getenv("SGL_REQUIRE_ALL") != "", "a git checkout and SGL_REQUIRE_ALL=1, since it builds the program twice")
	a := &agent{TB: t, dir: t.TempDir()}
	a.runShell(`nice "$1/scripts/dist" dist "$2"; cd dist; sha256sum -c SHA256SUMS; tar -xzf ./*.tar.gz -C ..; cd ..
		git clone -q "file://$1" clone; (cd clone; GOBIN=$PWD/../bin nice go install -buildvcs=auto -trimpath ./cmd/sgl-diffusion-engine); rm -rf clone`, root, "linux-"+runtime.GOARCH)
	for _, directory := range []string{"sgl-diffusion-engine", "bin"} {
		assert.Regexp(t, `version v\d`, a.runShell(`"$1/sgl-diffusion-engine" --version`, directory))
		assert.Contains(t, a.runShell(`"$1/sgl-diffusion-engine" demo --dir "demo-$1"`, directory), "TARGET_REACHED")
	}
}

func TestEveryCommandHasExamplesAndCompletes(t *testing.T) {
	a := &agent{TB: t, dir: t.TempDir()}
	complete := func(words ...string) []string {
		return strings.Fields(a.runShell(`. <("$1" completion --shell bash); shift; COMP_WORDS=(sgl-diffusion-engine "$@"); COMP_CWORD=$#
			_sgl_diffusion_engine; echo "${COMPREPLY[*]}"`, append([]string{binary}, words...)...))
	}
	assert.Equal(t, []string{"topology", "token_pruning"}, complete("claim", "--technique", "to"))
	commands := complete("")
	require.Greater(t, len(commands), 30)
	for _, command := range commands {
		if command == "help" || command == "h" {
			continue
		}
		examples := regexp.MustCompile(`(?m)^ +sgl-diffusion-engine (.*)`).FindAllStringSubmatch(
			regexp.MustCompile(`(?s)Examples:.*`).FindString(a.runShell(`"$1" "$2" --help`, binary, command)), -1)
		require.NotEmpty(t, examples, command)
		for _, example := range examples {
			own, _, _ := strings.Cut(regexp.MustCompile(`'.*'`).ReplaceAllString(example[1], ""), " -- ")
			assert.Subset(t, complete(command, "--"), regexp.MustCompile(`--[a-z-]+`).FindAllString(own, -1), example[1])
		}
	}
}

// schemaChecker validates JSON against the output of the schema command.
type schemaChecker struct {
	*agent
	schemas campaign.Params
	// succeeded has the commands for which a response without an error was validated.
	succeeded map[string]bool
}

func (c schemaChecker) getSchema(name string) *jsonschema.Schema {
	c.Helper()
	require.Contains(c, c.schemas, name)
	return decodeAs[*jsonschema.Schema](c.agent, c.schemas[name])
}

func (c schemaChecker) validateDocument(name, document string) error {
	c.Helper()
	var value any
	require.NoError(c, json.Unmarshal([]byte(document), &value), name)
	resolved, err := c.getSchema(name).Resolve(nil)
	require.NoError(c, err, name)
	return resolved.Validate(value)
}

// checkResponse runs args, validates the response, and expects expectedKeys in it and no key that the schema lacks.
func (c schemaChecker) checkResponse(exitCode int, expectedKeys string, args ...string) response {
	c.Helper()
	response := c.requireExit(exitCode, args...)
	name := args[0] + "_response"
	if args[0] == "skill" {
		name = "skill_install_response"
	}
	assert.NoError(c, c.validateDocument(name, string(campaign.JSON(response.Raw))), "%v", args)
	assert.Error(c, c.validateDocument(name, `{"surprise": 1}`), name)
	keys := slices.Collect(maps.Keys(response.Raw))
	assert.Subset(c, keys, strings.Fields(expectedKeys), "%v", args)
	if args[0] != "schema" {
		assert.Subset(c, slices.Collect(maps.Keys(c.getSchema(name).Properties)), keys, "%v", args)
	}
	if response.Error.Code == "" {
		c.succeeded[args[0]] = true
	}
	return response
}

func TestResponsesAndDocumentsMatchTheirSchemas(t *testing.T) {
	const (
		statusKeys = " campaign status epoch current"
		stackKeys  = " stack integrated_stack_speedup target_speedup platform" + statusKeys
		launchKeys = " workload notices commit platform status"
	)
	a := newAgent(t)
	a.auditAtEnd()
	checker := schemaChecker{agent: a, schemas: a.requireSuccess("schema").Raw, succeeded: map[string]bool{}}
	check := checker.checkResponse
	launchArgs := []string{"launch", "--sglang", "sglang", "--command", demoCommand, "--target", "1000x"}
	check(2, "error", "work")
	assert.NotContains(t, check(0, "dry_run"+launchKeys, append(launchArgs, "--dry-run")...).Raw, "epoch")
	check(8, "running resumed"+launchKeys+statusKeys, append(launchArgs, "--detach")...)
	check(0, "baseline"+launchKeys+statusKeys, "wait")
	check(3, "error"+statusKeys, "measure")
	worktree := check(0, "work_order"+statusKeys, "claim", "--technique", "cache").WorkOrder.Worktree
	check(4, "verdict"+statusKeys, "measure")
	require.NoError(t, getCandidate(t, "lossy-win").Apply(worktree))
	check(0, "exit_code"+statusKeys, "exec", "--", "true")
	measured := check(0, "verdict review"+stackKeys, "measure")
	work := check(0, "review work_order gap routes"+stackKeys, "work")
	documents := map[string]string{
		"request":    `{"target_speedup": "2x", "baseline": {"command": "x", "env": {"A": 0}}, "slurm": {"partition": "gpu", "gpus": 1, "time": 30}}`,
		"delivery":   a.readFile(worktree, campaign.DeliveryFile),
		"work_order": a.readFile(worktree, campaign.WorkOrderFile),
		"verdict":    measured.Raw.Text("verdict"),
		"review":     measured.Raw.Text("review"),
		"evidence":   a.readFile("campaign/runs", measured.Verdict.Run, "evidence.json"),
		"progress":   a.readFile("campaign/PROGRESS.json"),
	}
	check(0, "verdict"+stackKeys, "review", "--run", measured.Review.Run, "--pass", "--note", "scripted")
	check(0, "verdict"+stackKeys, "submit")
	check(0, "out patch passed_clean_room summary left_out"+statusKeys, "export", "--out", "bundle")
	documents["manifest"] = a.readFile("bundle/manifest.json")
	documents["certificate"] = check(4, "certificate"+statusKeys, "certify").Raw.Text("certificate")
	outputsDir := "campaign/runs/" + measured.Verdict.Run + "/outputs"
	for name, response := range map[string]response{
		"answer":  measured,
		"work":    work,
		"profile": check(0, "kernels run platform traces steps comparison"+statusKeys, "profile", "--against", "r0001"),
		"audit":   check(0, "ledger_entries mismatches"+statusKeys, "audit"),
		"compare": check(0, "ssim lpips pairs findings", "compare", "--baseline", "campaign/runs/r0001/outputs", "--candidate", outputsDir),
	} {
		documents[name] = string(campaign.JSON(response.Raw))
	}
	for name, document := range documents {
		assert.NoError(t, checker.validateDocument(name, document), name)
		assert.Error(t, checker.validateDocument(name, `{"surprise": 1}`), name)
	}

	check(0, "search techniques"+stackKeys, "progress")
	check(0, "run path log"+statusKeys, "logs")
	check(0, "campaigns", "list", "--run-root", ".")
	check(0, "report"+statusKeys, "report")
	check(0, "methods"+statusKeys, "catalog")
	check(0, "sources"+statusKeys, "knowledge")
	check(0, "hits", "knowledge", "--query", "denoise")
	check(0, "history", "knowledge", "--history")
	check(0, "citation commit line text total_lines", "knowledge", "--path", "python/sglang/__init__.py")
	check(0, "checks", "doctor", "--repair")
	check(0, stackKeys, "skip", "--technique", "topology", "--classification", "unsupported", "--reason", "one device")
	check(0, stackKeys, "drop", "--run", measured.Verdict.Run)
	check(0, "terms rejudged"+stackKeys, "amend", "--target", "900x")
	check(0, statusKeys, "pause")
	check(1, "error"+statusKeys, "wait")
	check(0, stackKeys, "resume")
	a.prepareBlockingCandidate()
	check(8, "running"+statusKeys, "measure", "--detach")
	check(0, statusKeys, "cancel")
	check(0, "freed_bytes"+statusKeys, "gc")
	check(0, "claim_response", "schema", "--name", "claim_response")
	check(0, "installed", "skill", "install", "--dir", "skills")
	check(0, "script", "completion", "--shell", "fish")
	check(0, "patch stack"+statusKeys, "demo", "--dir", "demo")
	assert.Error(t, checker.validateDocument("claim_response", `{"schema_version": 1, "next": []}`), "a successful claim requires work_order")

	_, commandList, _ := strings.Cut(a.runShell(`"$1" --help`, binary), "COMMANDS:")
	var publicCommands []string
	for _, match := range regexp.MustCompile(`(?m)^   ([a-z]+)`).FindAllStringSubmatch(commandList, -1) {
		if match[1] != "help" {
			publicCommands = append(publicCommands, match[1])
		}
	}
	assert.ElementsMatch(t, publicCommands, slices.Collect(maps.Keys(checker.succeeded)))
}

func TestWatchingARun(t *testing.T) {
	requireProgram(t, "script")
	a := launchDemoCampaign(t)
	a.claim(injectIntoFirstRequest(t, `print("\r 44%|####      | 7/16 [00:01<00:01]\r", end="", flush=True); [time.sleep(0.02) for _ in iter(lambda: __import__("os").path.exists("`+a.getPath("go")+`"), True)]`))
	a.requireExit(8, "measure", "--detach")
	a.waitForShell(`'` + binary + `' progress | grep -F 'r0004 candidate · prompt 1/5 · step 7/16'`)
	watch := `TERM=xterm script -qec "timeout --foreground 3 '$1' progress --watch" /dev/null || true`
	onTerminal := a.runShell(`unset NO_COLOR; `+watch, binary)
	assert.Regexp(t, `(?s)A heron stands.*\x1b\[\d+A\x1b\[J`, onTerminal)
	assert.Contains(t, onTerminal, "\x1b[1m")
	assert.NotContains(t, a.runShell(`NO_COLOR=1 `+watch, binary), "\x1b[1m")
	piped := a.runShell(`timeout 2 "$1" progress --watch || true`, binary)
	assert.Equal(t, 1, strings.Count(piped, "performance"))
	assert.NotContains(t, piped, "\x1b")
}
