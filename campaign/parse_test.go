package campaign

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

// encodeVariants returns text in the encodings and line endings that editors produce.
func encodeVariants(t *testing.T, text string) map[string][]byte {
	t.Helper()
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	require.NoError(t, err)
	return map[string][]byte{"BOM": []byte("\ufeff" + text), "CRLF": []byte(crlf), "blank lines": []byte("\n" + text + "\n\n"), "UTF-16": []byte(wide)}
}

const (
	promptsText  = "A café\n竹林\u2028and more\n"
	requestText  = "sglang_checkout: /src\ntarget_speedup: 2x\nbaseline:\n  command: |\n    python\n    bench.py\n  env: {A: 1}\n"
	deliveryText = "{\n\"hypothesis\": \"é\",\n\"activation\": {\"server_args\": [\"--tp-size\", 2], \"sampling_params\": {\"scale\": 4.0}}\n}\n"
)

func TestFilesMeanTheSameHoweverTheyAreSaved(t *testing.T) {
	for how, data := range encodeVariants(t, promptsText) {
		prompts, err := ParsePrompts(data, PromptCount)
		require.NoError(t, err, how)
		assert.Equal(t, []string{"A café", "竹林\u2028and more"}, prompts, how)
	}
	for how, data := range encodeVariants(t, requestText) {
		request, err := ParseRequest(data)
		require.NoError(t, err, how)
		assert.Equal(t, RequestBaseline{Command: "python\nbench.py\n", Env: Env{"A": "1"}}, request.Baseline, how)
	}
	for how, data := range encodeVariants(t, deliveryText) {
		delivery, findings := ParseDelivery(data)
		require.Empty(t, findings, how)
		assert.Equal(t, []Scalar{"--tp-size", "2"}, delivery.Activation.ServerArgs, how)
		assert.Equal(t, "4.0", delivery.Activation.SamplingParams.Text("scale"), how)
	}
	_, err := ParsePrompts([]byte("caf\xe9"), PromptCount)
	assert.ErrorContains(t, err, "save it as UTF-8")
}

func TestTableRemnantsInAPromptFileAreNamedWithTheirLine(t *testing.T) {
	for text, expected := range map[string]string{
		"prompt\nA boat":                     `line 1, "prompt", is the header`,
		"\nid,Prompt,seed\n1,A boat,4":       `line 2, "id,Prompt,seed", is the header`,
		"| caption |\n|---|":                 "is the header",
		",text\n0,A boat":                    "is the header",
		"A boat\r\n\r\nNaN\r\n":              `line 3, "NaN", is a missing value`,
		"A boat\nnull":                       "line 2",
		"A boat\n\"\"":                       "line 2",
		"A boat\n,,":                         "line 2",
		`{"prompt": "A boat", "width": 512}`: "--request-manifest",
	} {
		_, err := ParsePrompts([]byte(text), PromptCount)
		assert.ErrorContains(t, err, expected, text)
	}
	prompts, err := ParsePrompts([]byte("A prompt, painted on a wall\nNone of the boats move\n{\"scene\": \"a boat\"}\nNaN"), 3)
	require.NoError(t, err)
	assert.Len(t, prompts, 4, "a line that is not used is not checked")
}

func TestPastedRequestsNameTheirFault(t *testing.T) {
	for text, cause := range map[string]string{
		"```yaml\n" + requestText + "```\n":              "Markdown fence",
		strings.ReplaceAll(requestText, "\n  ", "\n\t"):  "not tabs",
		strings.Replace(requestText, ": ", ":\u00a0", 1): "no-break spaces",
	} {
		_, err := ParseRequest([]byte(text))
		assert.ErrorContains(t, err, cause)
	}
}

func TestBadDeliveriesNameTheirCause(t *testing.T) {
	for text, cause := range map[string]string{
		"{\n\"hypothesis\": \"x\",\n}":      "line 3",
		`[]`:                                "must be a mapping of keys to values, but it is a JSON array",
		`{"hypothesis": "x", "speedup": 2}`: `unknown key "speedup"`,
		`{"hypothesis": "x", "packages": "a==1"}`:                           "packages must be a list",
		`{"hypothesis": "x", "packages": ["--index-url=x"]}`:                "pinned as name==version",
		`{"hypothesis": "x", "activation": {"server_args": ["--a b"]}}`:     "one argument per entry",
		`{"hypothesis": "x", "warmup_steps": -1}`:                           "warmup_steps is -1",
		`{"hypothesis": "x", "artifacts": [{"path": "scratch/../../etc"}]}`: "directly under scratch/",
	} {
		_, findings := ParseDelivery([]byte(text))
		assert.Contains(t, findings.String(), cause)
	}
}

func TestRequestErrorsNameTheKeyAndValue(t *testing.T) {
	for text, expected := range map[string]string{
		`{"Model": "a"}`:                     `unknown key "Model"; the nearest is "model"`,
		`{"budget": {"gpu_hour": 1}}`:        `unknown key "budget.gpu_hour"; the nearest is "budget.gpu_hours"`,
		`{"budget": {"patience": 1.5}}`:      "budget.patience must be an integer, but it is a JSON number 1.5",
		`{"limits": []}`:                     "limits must be a mapping of keys to values, but it is a JSON array",
		`{"slurm": {"gpus": true}}`:          "slurm.gpus must be an integer, but it is a JSON bool",
		`{"baseline": {"env": {"A": null}}}`: "baseline.env.A: null must be a string, a number or a boolean",
		`{"holdout_prompts": 3}`:             "holdout_prompts: 3 must be the path of a prompt file or a list of prompts",
		`null`:                               "the document must be a mapping of keys to values, but it is a JSON null",
	} {
		_, err := ParseRequest([]byte(text))
		assert.EqualError(t, err, expected, text)
	}
	_, findings := ParseDelivery([]byte(`{"artifacts": [{"paht": "a"}]}`))
	assert.Contains(t, findings.String(), `unknown key "artifacts.paht"; the nearest is "artifacts.path"`)
}

func TestNullKeepsTheDefaultAndTheLastDuplicateKeyApplies(t *testing.T) {
	request, err := ParseRequest([]byte(`{"budget": {"patience": null}, "limits": null, "model": "a", "model": "b", "machine": "\ud800"}`))
	require.NoError(t, err)
	expected := NewRequest()
	expected.Model, expected.Machine = "b", "\ufffd"
	assert.Equal(t, expected, request)
}

func TestValidateNamesTheLimit(t *testing.T) {
	config := NewDefaultSearchConfig()
	config.Target = 2
	require.NoError(t, config.Validate())
	require.NoError(t, config.Limits.Set("worst_frame_ssim=1.5"))
	assert.EqualError(t, config.Validate(), "limits.worst_frame_ssim is 1.5, and must be between 0 and 1")
}

func TestTargets(t *testing.T) {
	for _, text := range []string{"2", "2x", " 2.0× ", "2 X"} {
		target, err := ParseTarget(text)
		require.NoError(t, err)
		assert.EqualValues(t, 2, target)
	}
	for _, text := range []string{"", "1", "-2", "NaN", "inf", "2,5", "200%"} {
		_, err := ParseTarget(text)
		assert.Error(t, err, text)
	}
}

func TestRestatingAnActivationChangesNothing(t *testing.T) {
	words := rapid.Custom(func(t *rapid.T) []Scalar {
		return append([]Scalar{"--first"}, rapid.SliceOf(rapid.SampledFrom([]Scalar{"--a-b", "--a_b=1", "--c", "1", "true"})).Draw(t, "words")...)
	})
	rapid.Check(t, func(t *rapid.T) {
		earlier, later := Activation{ServerArgs: words.Draw(t, "earlier")}, Activation{ServerArgs: words.Draw(t, "later")}
		once := Activation{}.With(earlier).With(later)
		assert.Equal(t, once, once.With(later))
	})
}

func FuzzDocuments(f *testing.F) {
	for _, text := range []string{promptsText, requestText, deliveryText, `{"activation": null, "artifacts": [null]}`} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if prompts, err := ParsePrompts(data, PromptCount); err == nil {
			assert.NotContains(t, prompts, "")
		}
		if _, err := ParseRequest(data); err != nil {
			assert.NotEmpty(t, err.Error())
		}
		if delivery, findings := ParseDelivery(data); len(findings) == 0 {
			again, findings := ParseDelivery(JSON(delivery))
			require.Empty(t, findings)
			assert.Equal(t, DigestValues(delivery), DigestValues(again))
		}
	})
}
