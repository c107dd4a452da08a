package demo

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/yaml"

	"sgl-diffusion-engine/campaign"
)

// Candidate is the edits and the delivery that a scripted agent writes to a worktree.
type Candidate struct {
	Technique string         `json:"technique"`
	Edits     []Edit         `json:"edits"`
	Delivery  map[string]any `json:"delivery"`
}

// Edit replaces Old with New in a file under Package, or without Old appends New to it.
type Edit struct {
	Path string `json:"path"`
	Old  string `json:"old"`
	New  string `json:"new"`
}

// Package is the directory to which Edit.Path is relative.
const Package = "python/sglang/multimodal_gen"

//go:embed candidates.yaml
var candidatesYAML []byte

// LoadCandidates returns the demo's candidates, keyed by name.
func LoadCandidates() (candidates map[string]Candidate, err error) {
	err = yaml.UnmarshalStrict(candidatesYAML, &candidates)
	return candidates, err
}

// Apply makes the edits and writes the delivery.
func (c Candidate) Apply(worktree string) error {
	for _, edit := range c.Edits {
		if err := edit.applyToFile(filepath.Join(worktree, Package, edit.Path)); err != nil {
			return err
		}
	}
	delivery, err := json.MarshalIndent(c.Delivery, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(worktree, campaign.DeliveryFile), delivery, 0o644)
}

func (e Edit) applyToFile(path string) error {
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	text := string(content) + e.New
	if e.Old != "" {
		if count := strings.Count(string(content), e.Old); count != 1 {
			return fmt.Errorf("%s contains %q %d times, expected once", e.Path, e.Old, count)
		}
		text = strings.Replace(string(content), e.Old, e.New, 1)
	}
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644))
}
