package python

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/shell"
)

func TestOnlySettingsArePinnedByValue(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "python/sglang/multimodal_gen"), 0o700))
	require.NoError(t, os.Mkdir(filepath.Join(dir, "lib"), 0o700))
	command := shell.Command{Env: campaign.Env{"LICENCE": "", "PYTHONPATH": ""}}
	environ := []string{"LICENCE=private", "PYTHONPATH=python:lib:", "OMP_NUM_THREADS=4", "SGLANG_LOGIN=private", "EDITOR=vi"}
	runtime := PinEnvironment(command, dir, environ, func(_, value string) bool { return value != "private" })
	assert.Equal(t, campaign.Env{"PYTHONPATH": campaign.Scalar(filepath.Join(dir, "lib")), "OMP_NUM_THREADS": "4"}, runtime.Env)
	assert.Equal(t, []string{"LICENCE", "SGLANG_LOGIN"}, runtime.Secrets)
	assert.Equal(t, []string{"LICENCE", "SGLANG_LOGIN", "EDITOR"}, runtime.Inherited)
}

func TestBuiltFilesAndTheirMismatchWithTheLockedCommit(t *testing.T) {
	installed, checkout := t.TempDir(), t.TempDir()
	writeFile := func(root, name, content string) {
		path := filepath.Join(root, name)
		require.NoError(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)))
	}
	writeFile(checkout, "python/sglang/__init__.py", "locked")
	for _, name := range []string{"__init__.py", "_core.abi3.so", "_version.py", "notes.txt", "target/debug/partial.so"} {
		writeFile(installed, "sglang/"+name, "edited")
	}
	installation := Installation{installed, listBuiltFiles(installed, filepath.Join(checkout, "python"))}
	assert.Equal(t, []string{"sglang/_core.abi3.so", "sglang/_version.py"}, installation.BuiltFiles)
	assert.Contains(t, installation.FindMismatch(checkout, "abcdef0123"), "such as sglang/__init__.py")
	writeFile(installed, "sglang/_version.py", "commit_id = 'gabcdef0'")
	assert.Empty(t, installation.FindMismatch(checkout, "abcdef0123"))
	assert.Equal(t, "it was built at commit abcdef0", installation.FindMismatch(checkout, "1234567890"))
}

func TestRelativePathsInVariablesAreAnchored(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, errors.Join(os.WriteFile(filepath.Join(dir, "tune.json"), nil, 0o600), os.Mkdir(filepath.Join(dir, "fast"), 0o700)))
	for entry, expected := range map[string]string{
		"SGLANG_ATTENTION_CONFIG=tune.json": dir + "/tune.json", "SGLANG_ATTENTION_CONFIG=./absent.json": "./absent.json", "SGLANG_MODE=fast": "fast",
		"LD_LIBRARY_PATH=./lib:/usr/lib": dir + "/lib:/usr/lib", "LD_PRELOAD=libjemalloc.so": "libjemalloc.so", "HF_HOME=new": dir + "/new",
		"SGLANG_USE_CACHE=1": "1", "SGLANG_REMOTE_DIR=s3://bucket/x": "s3://bucket/x",
	} {
		name, value, _ := strings.Cut(entry, "=")
		assert.Equal(t, expected, anchorVariable(name, value, dir), entry)
	}
}
