package campaign

import (
	"maps"
	"strings"
)

// Profile is what the ledger keeps of a build's traces. It has no stages if the profiler failed.
type Profile struct {
	Run          string                  `json:"run"`
	Key          string                  `json:"key"`
	Stages       map[string]StageProfile `json:"stages"` // by GetStageKey
	Notices      []string                `json:"notices"`
	RulesVersion int                     `json:"rules_version"`
	// SynchronizedSeconds has each stage's time with the device synchronized at its end. It is empty on a CPU.
	SynchronizedSeconds map[string]float64 `json:"synchronized_seconds,omitempty"`
}

// StageProfile is one stage of a whole request. The denoising stage is scaled up from the few steps that were traced.
type StageProfile struct {
	Shares      map[string]float64 `json:"shares"` // of the stage's time, by class of work
	FLOPs       float64            `json:"flops"`
	BusySeconds float64            `json:"busy_seconds"` // of one rank
}

// GetStageKey is equal for the spellings of a stage: DecodingStage in timings, decoding_stage in traces, or decoding.
func GetStageKey(name string) string {
	return strings.TrimSuffix(strings.NewReplacer("_", "", "-", "", " ", "").Replace(strings.ToLower(name)), "stage")
}

// MatchStage returns a test for the spellings of one stage.
func MatchStage(name string) func(string) bool {
	return func(other string) bool { return GetStageKey(name) == GetStageKey(other) }
}

// GetStageRole says what a stage does: denoise, decode, encode or other.
func GetStageRole(name string) string {
	for _, role := range []string{"denoise", "decode", "encode"} {
		if strings.Contains(GetStageKey(name), strings.TrimSuffix(role, "e")) {
			return role
		}
	}
	return "other"
}

// GetStackProfile returns the profile of the stack, or else of the newest layer that has one, or else the baseline's.
func (s State) GetStackProfile() Profile {
	for id := s.Top; id != Base; id = s.GetCandidate(id).Parent {
		if profile := s.Profiles[s.GetCandidate(id).Build.Key]; len(profile.Stages) > 0 {
			return profile
		}
	}
	return s.Profiles[BaseKey]
}

// CorrectStageTimes takes the stage times of a timed run, in which decoding also waits for the denoising kernels
// that are still queued, and returns them with that wait moved to the longest denoising stage.
func (p Profile) CorrectStageTimes(stages map[string]float64) map[string]float64 {
	var denoising string
	for name, seconds := range Sorted(stages) {
		if GetStageRole(name) == "denoise" && (denoising == "" || seconds > stages[denoising]) {
			denoising = name
		}
	}
	corrected := maps.Clone(stages)
	for name, synchronized := range Sorted(p.SynchronizedSeconds) {
		if wait := stages[name] - synchronized; wait > 0 && denoising != "" && GetStageRole(name) == "decode" {
			corrected[name] = synchronized
			corrected[denoising] += wait
		}
	}
	return corrected
}

// Profiled closes a profile.
type Profiled struct{ Profile }

func (e Profiled) apply(s *State) error {
	s.Profiles[e.Key] = e.Profile
	if s.GetCandidate(s.GetProfileSubject()).Build.Key == e.Key {
		s.ToProfile = NoCandidate
	}
	return nil
}

// ProfileRequested profiles the stack as it stands.
type ProfileRequested struct{}

func (ProfileRequested) apply(s *State) error {
	if err := s.checkAgentTurn(); err != nil {
		return err
	}
	s.ToProfile, s.Job = s.Top.Ref(), Job{Command: "profile"}
	return nil
}

// GetProfileSubject returns the build to profile next: the requested candidate, or else Base.
func (s State) GetProfileSubject() CandidateID {
	if s.ToProfile.IsSet() {
		return s.ToProfile.GetID()
	}
	return Base
}
