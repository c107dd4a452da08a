package main

import "strings"

// examples lists the command lines, without the program's name, that end each command's help.
var examples = map[string][]string{
	"launch": {
		`launch --sglang ~/sglang --target 2x --command 'sglang generate --model-path Wan-AI/Wan2.2-T2V-A14B-Diffusers'`,
		"launch --request request.yaml --dry-run",
		"launch --request request.yaml --host gpu-host --container sglang-dev --timeout 90s",
		"launch --from campaigns/3f2a --ref main",
	},
	"work":       {"work --json"},
	"claim":      {"claim --technique cache", "claim --technique kernel --on base"},
	"exec":       {"exec -- python scratch/bench_norm.py", "exec --host gpu-host --no-devices -- git apply < change.diff"},
	"measure":    {"measure --timeout 90s", "measure --profile"},
	"review":     {"review --run r0004 --pass --note 'same scene, no flicker; the diff ignores the prompt'"},
	"submit":     {"submit --timeout 90s"},
	"skip":       {"skip --technique topology --classification unsupported --reason 'one GPU'"},
	"drop":       {"drop --run r0004"},
	"cancel":     {"cancel"},
	"amend":      {"amend --target 1.8x --reason 'the owner asked'", "amend --limit mean_lpips=0.2 --gpu-hours 40"},
	"certify":    {"certify"},
	"wait":       {"wait --timeout 90s --json"},
	"logs":       {"logs --run r0004 --tail 40"},
	"progress":   {"progress --watch"},
	"list":       {"list --host gpu-host"},
	"pause":      {"pause"},
	"resume":     {"resume --timeout 90s"},
	"gc":         {"gc"},
	"doctor":     {"doctor --sglang ~/sglang --python ~/venv/bin/python", "doctor --repair"},
	"export":     {"export --out bundle --verify"},
	"report":     {"report --out wan22.html"},
	"audit":      {"audit --campaign copy-of-campaign --bundle bundle"},
	"profile":    {"profile --run r0009 --against r0001", "profile --trace rank-0.trace.json.gz"},
	"compare":    {"compare --baseline before.mp4 --candidate after.mp4 --python python3"},
	"catalog":    {"catalog --technique cache", "catalog --method cache.block"},
	"knowledge":  {"knowledge --query 'fused rmsnorm rope'", "knowledge --history"},
	"schema":     {"schema --name delivery", "schema --name measure_response"},
	"skill":      {"skill install"},
	"install":    {"skill install", "skill install --dir .agents/skills"},
	"completion": {"completion --shell bash > ~/.local/share/bash-completion/completions/sgl-diffusion-engine"},
	"demo":       {"demo --dir demo"},
}

func (s commandSpec) formatDescription() string {
	lines := append([]string{s.detail + "\n\nExamples:"}, examples[s.name]...)
	return strings.TrimSpace(strings.Join(lines, "\n  "+programName+" "))
}
