// Package diffusion is the policy for SGLang Diffusion: what a candidate may change, and how outputs are graded. It is pure.
package diffusion

import (
	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/verifier"
)

// Policy implements verifier.Policy. To add a gate, write a function and add it to one of the two lists below.
type Policy struct{}

// GetRulesVersion must be raised with every change to this package that could alter a verdict, such as a new gate.
func (Policy) GetRulesVersion() int { return 2 }

// changeGates need no run. They see the diff and the activation.
var changeGates = []func(verifier.Proposal) campaign.Findings{
	checkProtectedPaths, checkFrozenActivation, checkSwitchesAllowed, checkPrivateVariables,
}

// runGates hold at every moment of a run, so each must accept a record that is still partial.
var runGates = []func(verifier.RunCriteria, *evidence.Record) campaign.Findings{
	checkSettings, checkStepCounts, checkImplementation, checkOutputs, checkQualityIsReachable,
}

// CheckChange applies changeGates.
func (Policy) CheckChange(proposal verifier.Proposal) (findings campaign.Findings) {
	for _, gate := range changeGates {
		findings.Join(gate(proposal))
	}
	return findings
}

// CheckRun applies runGates.
func (Policy) CheckRun(criteria verifier.RunCriteria, run *evidence.Record) (findings campaign.Findings) {
	for _, gate := range runGates {
		findings.Join(gate(criteria, run))
	}
	return findings
}
