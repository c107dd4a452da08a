package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"sgl-diffusion-engine/campaign"
)

var completionSpec = commandSpec{
	name: "completion", usage: "print a shell completion script", requiredFlags: []string{"shell"}, isCampaignOptional: true,
	flags:   []cli.Flag{newStringFlag("shell", "the shell's `NAME`: bash, zsh or fish")},
	handler: newHandler(runCompletion),
}

type completionResponse struct {
	envelope
	Script string `json:"script"`
}

// runCompletion generates a static script, since urfave/cli's scripts execute the incomplete command line.
func runCompletion(inv *invocation) (*completionResponse, error) {
	var script string
	switch shell := inv.String("shell"); shell {
	case "bash":
		script = buildBashCompletion(inv.Root())
	case "zsh":
		script = "autoload -U +X compinit bashcompinit\n(( $+functions[compdef] )) || compinit\nbashcompinit\n" + buildBashCompletion(inv.Root())
	case "fish":
		script = buildFishCompletion(inv.Root())
	default:
		return nil, campaign.BadInput("--shell must be bash, zsh or fish, got %q", shell)
	}
	inv.appendLine("%s", script)
	return &completionResponse{Script: script}, nil
}

// listCompletions returns the flags and subcommands of command, separated by spaces.
func listCompletions(command *cli.Command) string {
	var words []string
	for _, flag := range slices.Concat(command.VisibleFlags(), newCommonFlags()) {
		words = append(words, "--"+flag.Names()[0])
	}
	for _, subcommand := range command.VisibleCommands() {
		words = append(words, subcommand.Name)
	}
	return strings.Join(words, " ")
}

func buildFishCompletion(app *cli.Command) string {
	var script strings.Builder
	for _, command := range app.VisibleCommands() {
		fmt.Fprintf(&script, "complete -c %s -f -n __fish_use_subcommand -a '%s'\n", programName, strings.Join(command.Names(), " "))
		fmt.Fprintf(&script, "complete -c %s -n '__fish_seen_subcommand_from %s' -a '%s'\n", programName, strings.Join(command.Names(), " "), listCompletions(command))
	}
	return script.String()
}

func buildBashCompletion(app *cli.Command) string {
	var names []string
	var cases strings.Builder
	for _, command := range app.VisibleCommands() {
		names = append(names, command.Names()...)
		fmt.Fprintf(&cases, "    %s) choices='%s' ;;\n", strings.Join(command.Names(), "|"), listCompletions(command))
	}
	return fmt.Sprintf(`_sgl_diffusion_engine() {
  local choices='%s'
  case "${COMP_WORDS[1]}" in
%s  esac
  case "${COMP_WORDS[COMP_CWORD-1]}" in
    %[3]s) choices='%[1]s' ;;
    --technique) choices='%[4]s' ;;
    --quality) choices='exact lossless high' ;;
    --classification) choices='unsupported no_gain blocked' ;;
  esac
  COMPREPLY=($(compgen -W "$choices" -- "${COMP_WORDS[COMP_CWORD]}"))
}
complete -o default -F _sgl_diffusion_engine %[3]s
`, strings.Join(names, " "), &cases, programName, strings.Trim(fmt.Sprint(campaign.Techniques), "[]"))
}
