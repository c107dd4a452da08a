package shell

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestShellAroundTheBenchmarkIsAppliedOrDropped(t *testing.T) {
	const benchmark = "sglang generate --seed 1"
	for text, expected := range map[string]struct{ assignments, directory, virtualEnv, dropped string }{
		"cd /src && cd sglang && " + benchmark:                             {directory: "/src/sglang"},
		"export A=1 B=$MODEL && C=$A " + benchmark:                         {assignments: "A=1 B=/models/wan C=1 "},
		"PYTHONPATH=python:$PYTHONPATH " + benchmark:                       {assignments: "PYTHONPATH=python: "},
		"cd /src\nsource venv/bin/activate\n" + benchmark:                  {directory: "/src", virtualEnv: "/src/venv"},
		benchmark + " 2>&1 | tee 'secret name.log'":                        {dropped: "| tee"},
		benchmark + "\necho done\nexport LATE=1":                           {dropped: "echo, which follows the benchmark"},
		"sglang\ngenerate\n--seed\n1":                                      {},
		"SEED=1; OUT=run; export OUT; sglang generate --seed $SEED > $OUT": {assignments: "OUT=run ", dropped: "the redirection"},
		"A=1\n" + benchmark:                                                {assignments: "A=1 "},
		"SEED=8 sglang generate --seed ${SEED:-1}":                         {assignments: "SEED=8 "},
		benchmark + " > log":                                               {dropped: "the redirection"},
		"mkdir -p out; time " + benchmark + " && echo done":                {dropped: "echo, which follows the benchmark"},
		"(cd /src && " + benchmark + ") || echo failed":                    {directory: "/src", dropped: "|| echo"},
	} {
		script, err := ReadScript(text, []string{"MODEL=/models/wan"})
		require.NoError(t, err, text)
		assert.Equal(t, expected.assignments+benchmark, strings.Join(script.Words, " "), text)
		assert.Equal(t, expected.directory, script.Directory, text)
		assert.Equal(t, expected.virtualEnv, script.VirtualEnv, text)
		notices := strings.Join(script.Notices, " ")
		assert.Contains(t, notices, expected.dropped, text)
		assert.Equal(t, expected.dropped == "", notices == "", text)
		assert.NotContains(t, notices, "secret")
	}
}

func TestQuotedWordsComeBackWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(rapid.StringOf(rapid.RuneFrom([]rune("ab \t\n'\"\\$`*~#;{},é=-"))), 1, 5).Draw(t, "words")
		words = append([]string{"python"}, words...)
		script, err := ReadScript(QuoteAll(words), nil)
		require.NoError(t, err)
		assert.Equal(t, words, script.Words)
	})
}
