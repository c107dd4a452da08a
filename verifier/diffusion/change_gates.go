package diffusion

import (
	"regexp"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/verifier"
)

func checkProtectedPaths(proposal verifier.Proposal) (findings campaign.Findings) {
	for _, edit := range proposal.Change.Edits {
		if role := FindProtectedRole(edit.Path); role != "" {
			findings.Add(campaign.ProtectedPath, "%s is part of %s, which no candidate may change. Restore it.", edit.Path, role)
		}
	}
	return findings
}

func checkFrozenActivation(proposal verifier.Proposal) (findings campaign.Findings) {
	for _, name := range ListFrozenSettings(proposal.Candidate.Delivery.Activation) {
		findings.Add(campaign.WorkloadChanged, "the activation sets %s, which is frozen. Remove it.", name)
	}
	return findings
}

func checkSwitchesAllowed(proposal verifier.Proposal) campaign.Findings {
	criteria := verifier.NewRunCriteria(proposal.State, proposal.Candidate.ID)
	return checkApproximationsAllowed(criteria, listApproximations(criteria, nil))
}

var requiredVariablePattern = regexp.MustCompile(`environ\[\s*["'](\w+)["']\s*\]\s*(=[^=])?`)

// checkPrivateVariables finds code that raises without a variable that every run has and a user's shell lacks.
func checkPrivateVariables(proposal verifier.Proposal) (findings campaign.Findings) {
	private := GetPrivateVariables("")
	for _, edit := range proposal.Change.Edits {
		for _, match := range requiredVariablePattern.FindAllStringSubmatch(strings.Join(edit.AddedLines, "\n"), -1) {
			if _, isPrivate := private[match[1]]; isPrivate && match[2] == "" && (Policy{}).CanTakeEffect(edit.Path) {
				findings.Add(campaign.WrongSource, "%s requires the variable %s, which the controller sets and a user of the patch does not. "+
					"Read it through SGLang's envs module, or give it a default.", edit.Path, match[1])
			}
		}
	}
	return findings
}
