package main

import (
	"os"
	"path/filepath"

	"github.com/urfave/cli/v3"

	"sgl-diffusion-engine/skills"
)

var skillSpec = commandSpec{name: "skill", usage: "install the agent's skill", subcommands: []commandSpec{skillInstallSpec}}

var skillInstallSpec = commandSpec{
	name: "install", usage: "install the agent's skill for Claude Code, Codex and other runtimes that read skills", isCampaignOptional: true,
	flags:   []cli.Flag{newStringFlag("dir", "the runtime's skills `DIR` (default: both ~/.claude/skills and ~/.agents/skills)")},
	handler: newHandler(runSkillInstall),
}

type skillInstallResponse struct {
	envelope
	InstalledPaths []string `json:"installed"`
}

func runSkillInstall(inv *invocation) (*skillInstallResponse, error) {
	roots := []string{inv.String("dir")}
	if roots[0] == "" {
		homeDir, err := os.UserHomeDir()
		if err != nil {
			return nil, err
		}
		roots = []string{filepath.Join(homeDir, ".claude", "skills"), filepath.Join(homeDir, ".agents", "skills")}
	}
	body := &skillInstallResponse{}
	for _, root := range roots {
		path, backupPath, err := skills.Install(root)
		if err != nil {
			return nil, err
		}
		body.InstalledPaths = append(body.InstalledPaths, path)
		if backupPath != "" {
			inv.appendLine("the previous file is saved as %s", backupPath)
		}
		inv.appendLine("installed %s", path)
	}
	return body, nil
}
