package controller

import "sgl-diffusion-engine/campaign"

// Certify computes the bound, and ends the search if it excludes the target.
func (c Campaign) Certify() (state campaign.State, certificate campaign.Certificate, err error) {
	state, err = c.executeCommand(func(state campaign.State) (events []campaign.Event, err error) {
		if state.Certificate != nil {
			certificate = *state.Certificate
			return nil, nil
		}
		if err := state.CheckCertify(); err != nil {
			return nil, err
		}
		certificate, err = c.GetVerifier(state).Certify(state)
		if certificate.ExcludesTarget {
			events = append(events, campaign.Certified{Certificate: certificate})
		}
		return events, err
	})
	return state, certificate, err
}
