package secret

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"sgl-diffusion-engine/campaign"
)

func newTestClassifier() *Classifier {
	words := strings.Fields("SGLANG_CACHE_DIT_SCM_PRESET SGLANG_S3_ACCESS_KEY_ID fast cache float32 4096 admin")
	return NewClassifier(func(word string) bool { return slices.Contains(words, word) })
}

func TestOnlyKnownSettingsMayBeStored(t *testing.T) {
	for entry, expected := range map[string]bool{
		"CUDA_VISIBLE_DEVICES=GPU-8f6e":                      true,
		"PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True":   true,
		"SGLANG_CACHE_DIT_SCM_PRESET=ultra":                  true,
		"KEEP_FIRST_TOKEN=1":                                 true,
		"THRESHOLD=0.25":                                     true,
		"MODE=fast,float32":                                  true,
		"BLOCK=4096":                                         true,
		"HF_TOKEN_PATH=" + t.TempDir():                       true,
		"SGLANG_S3_ACCESS_KEY_ID=abc":                        false,
		"TRITON_API_KEY=abcdef":                              false,
		"HF_TOKEN_WRITE=abcdef":                              false,
		"PGPASSWORD=admin":                                   false,
		"DOOR=4821":                                          false,
		"UNUSUAL=hunter2":                                    false,
		"UNUSUAL=!#%&*+":                                     false,
		"UNUSUAL=/wJalrXUtnFEMI":                             false,
		"HF_ENDPOINT=https://user@mirror.example":            false,
		"HF_ENDPOINT=https://mirror.example/?signature=a1b2": false,
	} {
		name, value, _ := strings.Cut(entry, "=")
		assert.Equal(t, expected, newTestClassifier().IsSetting(name, value), entry)
	}
}

func TestRedactionKeepsPublicText(t *testing.T) {
	environ := []string{"UNUSUAL=hunter2", "FOO=cache", "DTYPE=float32", "MODEL=org/model-7", "LONG=hunter2-and-more", "USER=alice"}
	redactor := NewRedactor(environ, newTestClassifier(), "--model-path org/model-7")
	assert.Equal(t, "cache float32 org/model-7 alice [$UNUSUAL] [$UNUSUAL] hunter23 x[$LONG]x https://[secret]@host",
		redactor.Redact("cache float32 org/model-7 alice hunter2 hunter2 hunter23 xhunter2-and-morex https://me:pw@host"))
	assert.Contains(t, redactor.FindSecret("\x00\xffhunter2\x00", ""), "$UNUSUAL")
	assert.Empty(t, redactor.FindSecret("hunter2 again", "hunter2"), "the earlier version holds it too")
}

func TestNoOccurrenceOfASecretSurvives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringMatching(`[a-z][a-z0-9.*+]{2,12}[0-9]`).Draw(t, "value")
		separators := rapid.SliceOfN(rapid.SampledFrom([]string{" ", "\n", "=", "\"", "_"}), 1, 6).Draw(t, "separators")
		text := value + strings.Join(separators, value) + value
		assert.NotContains(t, NewRedactor([]string{"X=" + value}, NewClassifier(nil), "").Redact(text), value)
	})
}

func TestEscapedAndMultiLineSecretsAreFound(t *testing.T) {
	const password, keyLine = `Zq9&x"Tr7\kkw`, "b3BlbnNzaC1mYWtlLWJvZHk"
	redactor := NewRedactor([]string{"DB_PASSWORD=" + password, "DEPLOY_KEY=begin\n" + keyLine + "\nend", "SLURM_JOB_NAME=fusedqkv"}, NewClassifier(nil), "")
	for _, text := range []string{
		string(campaign.JSON(password)), `"Zq9&x\"Tr7\\kkw"`, "db://host?password=" + url.QueryEscape(password), `'begin\n` + keyLine + `\nend'`, keyLine,
		"https://glpat-Xy83kQ0zzPw1@git.example.invalid/x",
	} {
		assert.NotEmpty(t, redactor.FindSecret(text, ""), text)
		assert.NotRegexp(t, "Tr7|b3Bl|glpat", redactor.Redact(text))
	}
	assert.Empty(t, redactor.FindSecret("fusedqkv, from ssh://git@example.invalid/x, is at the end", ""))
}
