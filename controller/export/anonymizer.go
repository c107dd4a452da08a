package export

import (
	"bytes"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
)

// Parts of the patterns below.
const (
	// pathStart captures the character before an absolute path. It excludes a URL, a fraction and a relative path.
	pathStart = `(^|[^\w./~)\]}])(?:file://)?(?:~\w*|\$HOME|\$\{HOME\})?`
	// segment is a file name without spaces. It does not end with a sentence's punctuation.
	segment = `[^\s/"'` + "`" + `,;:()<>\[\]{}|\\]*[^\s/"'` + "`" + `,;:()<>\[\]{}|\\.!?]`
	// directories are the leading segments of a path, which may have spaces.
	directories = `(?:/` + segment + `(?: ` + segment + `){0,3})+?`
)

var (
	worktreePath    = regexp.MustCompile(pathStart + directories + `/worktrees/[a-z_]+(/?)`)
	evidencePath    = regexp.MustCompile(pathStart + directories + `/((?:runs/r|candidates/c)\d{4})`)
	interpreterPath = regexp.MustCompile(pathStart + `(?:/` + segment + `)+/bin/(python[\d.]*(?:\s|$))`)
	quotedPath      = regexp.MustCompile("([\"'`])~?/[^\\s/][^\"'`\n]*/[^\"'`\n]*([\"'`])")
	// In prose, a single segment is more likely a unit, as in "2 ms /step".
	pathInText  = regexp.MustCompile(pathStart + `(?:/` + segment + `){2,}/?|(^|[^\w./~])~(?:/` + segment + `)+/?`)
	pathInValue = regexp.MustCompile(pathStart + `(?:/` + segment + `)+/?`)
	localPath   = regexp.MustCompile(`^(file://|~\w*|\.\.?)?/`)
	// hubCachePath matches a snapshot in the Hugging Face cache, and captures the model's owner and name.
	hubCachePath = regexp.MustCompile(`/models--([^/]+?)--([^/]+)/snapshots/`)
)

// anonymizer replaces local paths and host names with placeholders, in text that is meant to be published. It reads
// only the campaign's state, so that an audit gets the same text on another machine or after the campaign was moved.
type anonymizer struct {
	// spaceRemover rewrites the paths that the launch stored, so that the patterns do not stop at a space in one.
	spaceRemover *strings.Replacer
	hosts        []*regexp.Regexp
}

func newAnonymizer(state campaign.State) anonymizer {
	config, request := state.LaunchConfig, state.LaunchConfig.Request
	values := slices.Concat(
		[]string{request.SGLangCheckout, request.Baseline.Cwd, request.RunRoot, request.Prompts, config.Workload.Model},
		config.Runtime.Python, campaign.ConvertToStrings(config.Workload.ServerArgs), slices.Collect(maps.Keys(config.ReadFiles)),
		campaign.ConvertToStrings(slices.Collect(maps.Values(config.Runtime.Env))))
	return anonymizer{spaceRemover: newSpaceRemover(values), hosts: listHostPatterns(state)}
}

// newSpaceRemover takes the spaces out of each absolute path in values, and out of each of its ancestors.
func newSpaceRemover(values []string) *strings.Replacer {
	var paths, pairs []string
	for _, value := range values {
		for ; path.IsAbs(value) && strings.Contains(value, " "); value = path.Dir(value) {
			paths = append(paths, value)
		}
	}
	// The replacer prefers earlier pairs, and in descending order a path precedes its ancestors.
	slices.Sort(paths)
	for _, value := range slices.Backward(paths) {
		pairs = append(pairs, value, strings.ReplaceAll(value, " ", "_"))
	}
	return strings.NewReplacer(pairs...)
}

// listHostPatterns matches the machine and each cluster node as a whole word, with or without its domain.
func listHostPatterns(state campaign.State) (patterns []*regexp.Regexp) {
	hosts := []string{state.LaunchConfig.Machine}
	for _, run := range state.Runs {
		if run.Result != nil {
			node, _, _ := strings.Cut(run.Result.Allocation, ":")
			hosts = append(hosts, node)
		}
	}
	for _, host := range campaign.ListDistinct(hosts) {
		// A label such as H100 names the device, which the description states anyway.
		if host == "" || host == "localhost" || slices.Contains(strings.Fields(state.LaunchConfig.Sheet.Name), host) {
			continue
		}
		shortName, _, _ := strings.Cut(host, ".")
		names := regexp.QuoteMeta(host)
		if strings.Trim(shortName, "0123456789") != "" {
			names += "|" + regexp.QuoteMeta(shortName)
		}
		patterns = append(patterns, regexp.MustCompile(`(^|//|[^\w./<-])(?:`+names+`)($|[^\w/-])|(//)(?:`+names+`)(/)`))
	}
	return patterns
}

func formatFlagPlaceholder(flagName string) string {
	return "<" + strings.ReplaceAll(flagName, "_", "-") + ">"
}

// anonymizeText handles prose. A file in a worktree keeps its path in the repository, evidence its path in the
// campaign, and an interpreter its name.
func (a anonymizer) anonymizeText(text string) string {
	text = worktreePath.ReplaceAllStringFunc(a.spaceRemover.Replace(text), func(match string) string {
		groups := worktreePath.FindStringSubmatch(match)
		if groups[2] == "/" {
			return groups[1]
		}
		return groups[1] + "<worktree>"
	})
	text = evidencePath.ReplaceAllString(text, "$1$2")
	text = interpreterPath.ReplaceAllString(text, "$1$2")
	text = quotedPath.ReplaceAllString(text, "$1<path>$2")
	return a.anonymizeHosts(pathInText.ReplaceAllString(text, "$1$2<path>"))
}

func (a anonymizer) anonymizeHosts(text string) string {
	for _, host := range a.hosts {
		// Two matches cannot share the character between them, so a second pass is needed.
		for range 2 {
			text = host.ReplaceAllString(text, "$1$3<host>$2$4")
		}
	}
	return text
}

// anonymizeValue handles the value of a setting, which may be a path or contain some.
func (a anonymizer) anonymizeValue(value, placeholder string) string {
	if localPath.MatchString(value) {
		return placeholder
	}
	placeholder = strings.ReplaceAll(placeholder, "$", "$$")
	value = quotedPath.ReplaceAllString(value, "${1}"+placeholder+"${2}")
	return a.anonymizeHosts(pathInValue.ReplaceAllString(value, "${1}"+placeholder))
}

// anonymizeArgs names each placeholder after its flag.
func (a anonymizer) anonymizeArgs(args []campaign.Scalar) (anonymized []campaign.Scalar) {
	placeholder := "<path>"
	for _, word := range campaign.ConvertToStrings(args) {
		if option, isFlag := strings.CutPrefix(word, "--"); isFlag {
			name, value, hasValue := strings.Cut(option, "=")
			placeholder = formatFlagPlaceholder(name)
			if hasValue {
				word = "--" + name + "=" + a.anonymizeValue(value, placeholder)
			}
		} else {
			word = a.anonymizeValue(word, placeholder)
		}
		anonymized = append(anonymized, campaign.Scalar(word))
	}
	return anonymized
}

func (a anonymizer) anonymizeEnv(env campaign.Env) campaign.Env {
	anonymized := campaign.Env{}
	for name, value := range env {
		anonymized[name] = campaign.Scalar(a.anonymizeValue(string(value), "<"+name+">"))
	}
	return anonymized
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// anonymizeParams replaces only strings, at any depth, so that a number keeps its spelling.
func (a anonymizer) anonymizeParams(params campaign.Params) campaign.Params {
	anonymized := campaign.Params{}
	for name, value := range params {
		anonymized[name] = jsonString.ReplaceAllFunc(value, func(literal []byte) []byte {
			text := campaign.Params{name: literal}.Text(name)
			if name == "prompt" || name == "negative_prompt" {
				text = a.anonymizeText(text)
			} else {
				text = a.anonymizeValue(text, "<"+name+">")
			}
			var encoded bytes.Buffer
			encoder := json.NewEncoder(&encoded)
			encoder.SetEscapeHTML(false)
			_ = encoder.Encode(text) // every string has an encoding
			return bytes.TrimSpace(encoded.Bytes())
		})
	}
	return anonymized
}

func (a anonymizer) anonymizeActivation(activation campaign.Activation) campaign.Activation {
	return campaign.Activation{
		Env: a.anonymizeEnv(activation.Env), ServerArgs: a.anonymizeArgs(activation.ServerArgs), SamplingParams: a.anonymizeParams(activation.SamplingParams),
	}
}

// anonymizeConfig handles the parts of config that a reproducing command or the scope shows.
func (a anonymizer) anonymizeConfig(config campaign.LaunchConfig) campaign.LaunchConfig {
	env := a.anonymizeEnv(config.Runtime.Env)
	for name, value := range config.Runtime.Env {
		// The command omits an inherited variable that holds a path, and would not recognize its placeholder as one.
		if strings.Contains(string(value), "/") && !slices.Contains(config.Runtime.Typed, name) {
			delete(env, name)
		}
	}
	python := []string{path.Base(config.Runtime.Python[0])}
	for _, option := range config.Runtime.Python[1:] {
		python = append(python, a.anonymizeValue(option, "<path>"))
	}
	config.Runtime.Env, config.Runtime.Python = env, python
	config.Workload.Model, config.Workload.ServerArgs = getPublicModelName(config.Workload.Model), a.anonymizeArgs(config.Workload.ServerArgs)
	return config
}

// getPublicModelName returns a hub ID as it is, and for a local path the ID in it or else its last segment.
func getPublicModelName(model string) string {
	if !localPath.MatchString(model) {
		return model
	}
	if groups := hubCachePath.FindStringSubmatch(model); groups != nil {
		return groups[1] + "/" + groups[2]
	}
	return path.Base(model)
}
