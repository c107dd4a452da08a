package shell

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
)

// Command is a user's benchmark command, taken apart.
type Command struct {
	// The JSON names are part of a campaign's request key, so they must not change.
	Env     campaign.Env `json:"Env"`
	Program string       `json:"Program"` // python or sglang, as typed
	Options []string     `json:"Options"` // of the interpreter
	Entry   string       `json:"Entry"`
	Args    []string     `json:"Args"`
	// Dropped names the flags that held secrets.
	Dropped []string `json:"Dropped"`
	// Wrappers names the programs around the benchmark that were left out.
	Wrappers []string `json:"-"`
}

var (
	assignment   = regexp.MustCompile(`^[A-Za-z_]\w*=`)
	pythonName   = regexp.MustCompile(`^python[\d.]*$`)
	pythonOption = regexp.MustCompile(`^-([uBsS]+|[WX].*)$`)
)

// ParseCommand separates the variables, wrappers and interpreter from the arguments. An engine then sets Entry.
func ParseCommand(words []string) (Command, error) {
	command := Command{Env: campaign.Env{}}
	words = command.readPrefix(words)
	if len(words) > 0 {
		if err := refuseLauncher(words[0]); err != nil {
			return command, err
		}
	}
	if len(words) > 0 && strings.HasPrefix(words[0], "-") {
		return command, campaign.BadInput("the option %s of env cannot be frozen; change the variables in your shell before launch", words[0])
	}
	if len(words) < 2 {
		return command, campaign.BadInput("the command names no benchmark")
	}
	command.Program, words = words[0], words[1:]
	isPython := IsInterpreter(command.Program)
	for isPython && len(words) > 1 && pythonOption.MatchString(words[0]) {
		count := 1
		if words[0] == "-W" || words[0] == "-X" {
			count = 2
		}
		command.Options, words = append(command.Options, words[:count]...), words[count:]
	}
	command.keepArgs(words)
	return command, nil
}

// readPrefix takes the assignments and the wrappers that precede the program, and returns the remaining words.
func (c *Command) readPrefix(words []string) []string {
	for ; len(words) > 0; words = words[1:] {
		switch word := words[0]; {
		case assignment.MatchString(word):
			name, value, _ := strings.Cut(word, "=")
			c.Env[name] = campaign.Scalar(value)
		case word == "env" || word == "exec" || word == "sudo" && len(words) > 1 && refuseLauncher(words[1]) != nil:
		case slices.Contains([]string{"nohup", "time", "timeout", "stdbuf"}, filepath.Base(word)):
			c.Wrappers = append(c.Wrappers, filepath.Base(word))
			// The wrapper's own options end where the next program or assignment starts.
			next := slices.IndexFunc(words[1:], func(word string) bool {
				return startsSGLang(word) || word == "env" || assignment.MatchString(word) || refuseLauncher(word) != nil
			})
			words = words[max(0, next):]
		default:
			return words
		}
	}
	return nil
}

// IsAPIKeyFlag reports whether flag, which may be abbreviated, sets one of the HTTP server's keys.
func IsAPIKeyFlag(flag string) bool {
	flag = strings.ReplaceAll(flag, "_", "-")
	return len(flag) >= len("--api") &&
		slices.ContainsFunc([]string{"--api-key", "--admin-api-key"}, func(fullName string) bool { return strings.HasPrefix(fullName, flag) })
}

// keepArgs leaves out the HTTP server's keys, which an offline run never uses.
func (c *Command) keepArgs(words []string) {
	for i := 0; i < len(words); i++ {
		flag, _, joined := strings.Cut(words[i], "=")
		if !IsAPIKeyFlag(flag) {
			c.Args = append(c.Args, words[i])
			continue
		}
		c.Dropped = append(c.Dropped, flag)
		if !joined {
			i++
		}
	}
}
