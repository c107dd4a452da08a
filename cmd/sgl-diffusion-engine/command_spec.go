package main

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/urfave/cli/v3"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/cmd/sgl-diffusion-engine/remote"
	"sgl-diffusion-engine/controller/process"
)

// commandSpec declares one subcommand.
type commandSpec struct {
	name, alias        string
	usage              string
	detail             string
	flags              []cli.Flag
	requiredFlags      []string
	takesArgs          bool // accepts a command line after --
	canWait            bool // can start or end runs, so it takes --detach and --timeout
	isCampaignOptional bool
	isHidden           bool
	isReadOnly         bool // must not start the daemon
	handler            handler
	subcommands        []commandSpec // replaces handler
}

// handler is a command's implementation, with the type from which its response schema is generated.
type handler struct {
	responseType reflect.Type
	run          func(*invocation) error
}

// newHandler adapts run, which returns a body, an error or both. With a nil body, errorResponse is printed.
func newHandler[Body any, Pointer interface {
	*Body
	responseBody
}](run func(*invocation) (Pointer, error)) handler {
	return handler{responseType: reflect.TypeFor[Body](), run: func(inv *invocation) error {
		body, err := run(inv)
		if body != nil {
			inv.body = body
		}
		return err
	}}
}

func (s commandSpec) buildCommand(r *response, caller *remote.Caller) *cli.Command {
	command := &cli.Command{
		Name: s.name, Usage: s.usage, Description: s.formatDescription(), Hidden: s.isHidden, HideHelpCommand: true,
		Flags: slices.Clone(s.flags), DisableSliceFlagSeparator: true,
		Action: func(ctx context.Context, c *cli.Command) error {
			return s.executeCommand(&invocation{Command: c, response: r, ctx: ctx, caller: caller, allSpecs: commandSpecs, startedAt: time.Now()})
		},
	}
	for _, subcommand := range s.subcommands {
		command.Commands = append(command.Commands, subcommand.buildCommand(r, caller))
	}
	if s.alias != "" {
		command.Aliases = []string{s.alias}
	}
	if s.canWait {
		command.Flags = append(command.Flags, newWaitFlags()...)
	}
	if s.takesArgs {
		command.StopOnNthArg = new(1) // flags after the program's name belong to that program
	}
	return command
}

func (s commandSpec) validateUsage(inv *invocation) error {
	if s.handler.run == nil {
		return campaign.BadInput("%s requires a subcommand: %s", s.name, s.subcommands[0].name)
	}
	if inv.Args().Present() && !s.takesArgs {
		return campaign.BadInput("%s takes flags only, but got the argument %q; quote a value that contains spaces", s.name, inv.Args().First())
	}
	for _, name := range s.requiredFlags {
		if inv.String(name) == "" {
			return campaign.BadInput("%s requires --%s", s.name, name)
		}
	}
	return nil
}

// executeCommand runs the handler, locally or through --host and --container, then restarts a dead daemon.
func (s commandSpec) executeCommand(inv *invocation) error {
	if err := s.validateUsage(inv); err != nil {
		return err
	}
	if inv.getRoute() != (remote.Route{}) && inv.caller == nil {
		return inv.forwardCommand(s)
	}
	if !s.isCampaignOptional {
		if err := inv.openCampaign(); err != nil {
			return err
		}
	}
	err := s.handler.run(inv)
	if inv.campaign.Dir == "" {
		return err
	}
	if !s.isHidden && !s.isReadOnly && !inv.isDaemonChecked {
		_, _ = inv.loadSummary() // only for its restart of the daemon; the response is complete
	}
	if err == nil {
		return nil
	}
	// git and bbolt do not always identify a full disk in their errors.
	if _, isKnown := errors.AsType[*campaign.Error](err); !isKnown {
		err = errors.Join(err, process.CheckFreeSpace(inv.campaign.Dir))
	}
	// An error response lists the commands that are allowed instead.
	if inv.next == nil {
		if state, loadErr := inv.campaign.LoadState(); loadErr == nil {
			inv.addState(state)
		}
	}
	return err
}
