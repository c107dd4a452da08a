package engine

import (
	"strings"

	"sgl-diffusion-engine/controller/shell"
)

// RequestsFile is the request manifest of a reproduction.
const RequestsFile = "requests.jsonl"

// Reproduction repeats a build's scored requests without this program, from the root of a checkout.
type Reproduction struct {
	// Command is shell text: the variables, the entry point and the server flags.
	Command string
	// Invocations has the further arguments of each time that Command is run.
	Invocations [][]Argument
	// Files are the request files, by name.
	Files map[string][]byte
}

// Argument is one word of a command.
type Argument struct {
	Text string
	// IsFile is set for a path that is relative to the directory of the reproduction's files.
	IsFile bool
}

// ListCommands returns each invocation as shell text, with the paths of files left relative.
func (r Reproduction) ListCommands() (commands []string) {
	for _, arguments := range r.Invocations {
		words := []string{r.Command}
		for _, argument := range arguments {
			words = append(words, shell.Quote(argument.Text))
		}
		commands = append(commands, strings.Join(words, " "))
	}
	return commands
}
