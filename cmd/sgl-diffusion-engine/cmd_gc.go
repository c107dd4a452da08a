package main

var gcSpec = commandSpec{
	name: "gc", usage: "remove run checkouts, package overlays and files left by crashes; evidence and worktrees are kept",
	handler: newHandler(runGC),
}

type gcResponse struct {
	campaignEnvelope
	FreedBytes int64 `json:"freed_bytes"`
}

func runGC(inv *invocation) (*gcResponse, error) {
	freedBytes, err := inv.campaign.CollectGarbage()
	if err != nil {
		return nil, err
	}
	inv.appendLine("freed %.1f MiB", float64(freedBytes)/(1<<20))
	state, err := inv.campaign.LoadState()
	if err == nil {
		inv.appendState(state)
	}
	return &gcResponse{FreedBytes: freedBytes}, err
}
