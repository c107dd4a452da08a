package python

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"os/exec"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence/runlog"
)

//go:embed fingerprint.py
var fingerprintScript string

// Fingerprint identifies a Python source by its syntax tree.
type Fingerprint struct {
	Digest string `json:"digest"`
	Error  string `json:"error"`
}

// ComputeFingerprints parses sources with the workload's interpreter, whose grammar is the one that counts.
func ComputeFingerprints(runtime campaign.Runtime, sources [][]byte) (fingerprints []Fingerprint, err error) {
	if len(sources) == 0 {
		return nil, nil
	}
	var stderr bytes.Buffer
	command := exec.Command(runtime.Python[0], "-I", "-S", "-c", fingerprintScript)
	command.Env, command.Stdin, command.Stderr = BuildEnviron(runtime, nil), bytes.NewReader(campaign.JSON(sources)), &stderr
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("parsing the changed Python files: %w: %s", err, runlog.GetLastLines(stderr.String(), 1))
	}
	err = json.Unmarshal(output, &fingerprints)
	return fingerprints, err
}
