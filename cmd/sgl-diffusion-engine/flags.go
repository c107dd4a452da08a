package main

import "github.com/urfave/cli/v3"

const campaignVariable = "SGL_DIFFUSION_CAMPAIGN"

func newStringFlag(name, usage string) cli.Flag { return &cli.StringFlag{Name: name, Usage: usage} }

func newBoolFlag(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, HideDefault: true}
}

// newCommonFlags returns the flags that are valid before or after any command name.
func newCommonFlags() []cli.Flag {
	return append([]cli.Flag{
		newBoolFlag("json", "print one JSON object"),
		newStringFlag("campaign", "the campaign's `DIR` (default: $"+campaignVariable+", or the campaign that contains the current directory)"),
	}, newTransportFlags()...)
}

func newWaitFlags() []cli.Flag {
	return []cli.Flag{
		newBoolFlag("detach", "exit with code 8 while runs continue; the wait command prints the result"),
		&cli.DurationFlag{Name: "timeout", Usage: "exit with code 8 if runs are still active after this `DURATION`, such as 90s", DefaultText: "none"},
	}
}

func newTechniqueFlag() cli.Flag {
	return newStringFlag("technique", "the technique's `NAME`: kernel, topology, cache, sparse_attention, quantization or token_pruning")
}

func newDeliveryFlag() cli.Flag {
	return newStringFlag("delivery", "the `FILE` that describes the candidate (default: the worktree's DELIVERY.json)")
}
