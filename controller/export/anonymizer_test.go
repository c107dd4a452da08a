package export

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"sgl-diffusion-engine/campaign"
)

func newTestAnonymizer() anonymizer {
	state := campaign.State{Runs: []campaign.Run{{Result: &campaign.RunResult{Allocation: "node7:0,1"}}}}
	state.LaunchConfig.Machine, state.LaunchConfig.Request.SGLangCheckout = "gpu4.example.org", "/home/ann/my work/sglang"
	return newAnonymizer(state)
}

func TestAnonymizeTextReplacesPathsAndHosts(t *testing.T) {
	for text, expected := range map[string]string{
		"See /home/ann/notes.txt.":                                   "See <path>.",
		"Edits /srv/a b/c1/worktrees/kernel/python/sglang/wan.py:12": "Edits python/sglang/wan.py:12",
		"In /srv/c1/worktrees/sparse_attention, twice":               "In <worktree>, twice",
		"Opened (/srv/old runs/c1/runs/r0006/sheets/prompt-1.png)":   "Opened (runs/r0006/sheets/prompt-1.png)",
		"Under /home/ann/my work/campaign and ~/models":              "Under <path> and <path>",
		`Reads "/mnt/big disk/w.bin" and file:///mnt/w.bin`:          `Reads "<path>" and <path>`,
		"/opt/venv/bin/python3 scratch/make.py --in=/a/b >/tmp/log":  "python3 scratch/make.py --in=<path> ><path>",
		"On gpu4.example.org, gpu4 node7 and http://gpu4/x":          "On <host>, <host> <host> and http://<host>/x",
	} {
		assert.Equal(t, expected, newTestAnonymizer().anonymizeText(text))
	}
}

func TestAnonymizeTextKeepsOtherSlashes(t *testing.T) {
	for _, text := range []string{
		"q/k/v in python/sglang/wan.py", "https://example.org/a/b", "a / b, 2 ms /step, (h*w)/p/p", "<b>bold</b>", "gpu42 and my-gpu4", "./scratch/a/b",
	} {
		assert.Equal(t, text, newTestAnonymizer().anonymizeText(text))
	}
}

func TestAnonymizeActivationNamesEachPlaceholder(t *testing.T) {
	anonymized := newTestAnonymizer().anonymizeActivation(campaign.Activation{
		Env:            campaign.Env{"TABLE": "/data", "MODE": "fast", "SEARCH": "lib:/opt/lib"},
		ServerArgs:     []campaign.Scalar{"--lora-path=/a b/c", "--config", `{"dir": "/a b/c"}`, "--vae-path", "../vae", "--weights", "scratch/fp8"},
		SamplingParams: campaign.Params{"cache": []byte(`{"file":"/a/b","scale":4.0}`)},
	})
	assert.Equal(t, campaign.Activation{
		Env:            campaign.Env{"TABLE": "<TABLE>", "MODE": "fast", "SEARCH": "lib:<SEARCH>"},
		ServerArgs:     []campaign.Scalar{"--lora-path=<lora-path>", "--config", `{"dir": "<config>"}`, "--vae-path", "<vae-path>", "--weights", "scratch/fp8"},
		SamplingParams: campaign.Params{"cache": []byte(`{"file":"<cache>","scale":4.0}`)},
	}, anonymized)
}

func TestPublicModelNameHasNoDirectory(t *testing.T) {
	for model, expected := range map[string]string{
		"Wan-AI/Wan2.2": "Wan-AI/Wan2.2", "/models/Wan2.2/": "Wan2.2", "/hub/models--Wan-AI--Wan2.2/snapshots/0a1b": "Wan-AI/Wan2.2",
	} {
		assert.Equal(t, expected, getPublicModelName(model))
	}
}
