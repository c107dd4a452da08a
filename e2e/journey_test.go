package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"sgl-diffusion-engine/cmd/sgl-diffusion-engine/demo"
)

func TestJourneys(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "journeys"), RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", filepath.Dir(binary)+string(filepath.ListSeparator)+env.Getenv("PATH"))
			env.Setenv("HOME", os.Getenv("HOME")) // a Python version manager looks there
			env.Setenv("XDG_STATE_HOME", filepath.Join(env.WorkDir, "state"))
			env.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(env.WorkDir, ".gitconfig"))
			env.Setenv("GIT_ALLOW_PROTOCOL", "file")
			env.Setenv("COMMAND", demoCommand)
			for name, content := range map[string]string{"prompts.txt": benchmarkPrompts, ".gitconfig": "[user]\nname = test\nemail = test@localhost\n"} {
				if err := os.WriteFile(filepath.Join(env.WorkDir, name), []byte(content), 0o644); err != nil {
					return err
				}
			}
			return demo.WriteEngine(filepath.Join(env.WorkDir, "sglang"))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits CODE ARGS… runs the program and expects that exit code.
			"exits": func(script *testscript.TestScript, _ bool, args []string) {
				script.Check(script.Exec("sh", append([]string{"-c", `sgl-diffusion-engine "$@"; test $? = "$0"`}, args...)...))
			},
		},
	})
}
