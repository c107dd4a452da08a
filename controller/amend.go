package controller

import "sgl-diffusion-engine/campaign"

// Amend changes the search configuration and, in the same commit, re-evaluates every candidate that the change can affect.
func (c Campaign) Amend(change func(*campaign.SearchConfig) error, reason string) (campaign.State, error) {
	return c.executeCommand(func(state campaign.State) ([]campaign.Event, error) {
		amended := campaign.Amended{Before: state.SearchConfig, After: state.SearchConfig, Reason: reason}
		if err := change(&amended.After); err != nil || amended.After == amended.Before {
			return nil, err
		}
		events := []campaign.Event{amended}
		state, err := campaign.Apply(state, amended, state.ChangedAt)
		if err != nil || amended.After.Quality == amended.Before.Quality && amended.After.Limits == amended.Before.Limits {
			return events, err
		}
		for _, candidate := range state.Candidates {
			if candidate.Verdict == nil {
				continue
			}
			judged := campaign.Judged{Candidate: candidate.ID, IsReevaluation: true}
			if judged.Verdict, err = c.GetVerifier(state).ReevaluateCandidate(state, candidate.ID); err != nil {
				return nil, err
			}
			if state, err = campaign.Apply(state, judged, state.ChangedAt); err != nil {
				return nil, err
			}
			events = append(events, judged)
		}
		return events, nil
	})
}
