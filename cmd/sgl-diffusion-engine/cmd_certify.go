package main

import "sgl-diffusion-engine/campaign"

var certifySpec = commandSpec{
	name: "certify", usage: "compute a lower bound on latency, and end the campaign if the target is unreachable", canWait: true,
	detail:  "The bound uses the request's out_of_scope_stages and, unless the quality class is high, the counted FLOPs.",
	handler: newHandler(runCertify),
}

type certifyResponse struct{ jobResult }

func runCertify(inv *invocation) (*certifyResponse, error) {
	state, certificate, err := inv.campaign.Certify()
	if err != nil {
		return nil, err
	}
	body := &certifyResponse{}
	if certificate.ExcludesTarget {
		return body, inv.waitForJob(&body.jobResult)
	}
	inv.exitCode = exitRefused
	inv.addCertificate(&body.jobResult, certificate)
	inv.appendState(state)
	return body, nil
}

func (inv *invocation) addCertificate(result *jobResult, certificate campaign.Certificate) {
	result.Certificate = &certificate
	if certificate.ExcludesTarget {
		inv.appendLine("certified: %s", certificate.Reason)
	} else {
		inv.appendLine("not certified: %s", certificate.Reason)
	}
	for _, component := range certificate.Terms {
		inv.appendLine("  %.4f s for %s: %s", component.Seconds, component.Name, component.Basis)
	}
	for _, assumption := range certificate.Assumptions {
		inv.appendLine("  assumption: %s", assumption)
	}
}
