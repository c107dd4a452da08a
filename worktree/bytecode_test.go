package worktree

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyTheBaselinesBytecodeSurvives(t *testing.T) {
	for name, checkOut := range map[string]func(f fixture, dir, commit string){
		"checkout": func(f fixture, dir, commit string) { require.NoError(f, f.Checkout(dir, commit)) },
		"final verification": func(f fixture, dir, commit string) {
			patch, err := f.Patch(f.locked, commit)
			require.NoError(f, err)
			_, err = f.CreatePatchedRepository(dir, patch)
			require.NoError(f, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			dir := filepath.Join(f.root, "checkout")
			candidate, activationOnly := f.commitChange(`echo changed > pkg/a.py`), f.commitChange("true")
			runInCache := func(script string) string {
				return f.runShell(dir, "mkdir -p pkg/__pycache__; cd pkg/__pycache__; "+script)
			}

			checkOut(f, dir, f.locked)
			runInCache(`for name in a ab b c; do echo base > $name.cpython-315.pyc; done`)
			checkOut(f, dir, activationOnly)
			checkOut(f, dir, candidate)
			assert.Equal(t, "ab.cpython-315.pyc b.cpython-315.pyc c.cpython-315.pyc", runInCache("echo *"))

			runInCache(`echo evil > b.cpython-315.pyc; touch -r c.cpython-315.pyc b.cpython-315.pyc; echo evil > d.cpython-315.pyc; mkdir e.pyc; touch e.pyc/x.pyc`)
			checkOut(f, dir, f.locked)
			assert.Equal(t, "ab.cpython-315.pyc c.cpython-315.pyc", runInCache("find * -type f | sort | xargs"))

			runInCache(`rm "$(git rev-parse --absolute-git-dir)/` + bytecodeFile + `"`)
			checkOut(f, dir, f.locked)
			assert.Empty(t, runInCache("find . -type f"), "bytecode without a record is untrusted")
		})
	}
}
