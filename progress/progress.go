// Package progress describes where a campaign stands, for programs and for people.
package progress

import (
	"fmt"
	"time"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/catalog"
)

// File holds a campaign's Progress. It is replaced with every change.
const File = "PROGRESS.json"

// Progress is a campaign at one moment.
type Progress struct {
	SchemaVersion  int             `json:"schema_version"`
	Status         campaign.Status `json:"status"`
	Epoch          int             `json:"epoch"`
	Current        string          `json:"current"`
	UpdatedAt      time.Time       `json:"updated_at"`
	ElapsedSeconds float64         `json:"elapsed_seconds"`

	Model    string `json:"model"`
	Machine  string `json:"machine"`
	Platform string `json:"platform"`

	Target          float64 `json:"target_speedup"`
	StackSpeedup    float64 `json:"integrated_stack_speedup"`
	BaselineSeconds float64 `json:"baseline_seconds,omitempty"` // the mean per request
	StackSeconds    float64 `json:"integrated_seconds,omitempty"`
	Noise           float64 `json:"noise,omitempty"`
	Stack           Stack   `json:"stack"`

	Search         Search                     `json:"search"`
	GPUSeconds     float64                    `json:"gpu_seconds"`
	NextRunSeconds float64                    `json:"next_run_gpu_seconds"`
	Generations    float64                    `json:"generations"`
	Techniques     []campaign.TechniqueStatus `json:"techniques"`
	AgentUsage     Usage                      `json:"interactive_agent_usage"`

	BudgetHours float64      `json:"gpu_hours_budget,omitempty"`
	Ceiling     ExactReach   `json:"exact_arithmetic,omitzero"`
	ActiveRun   *RunProgress `json:"in_flight,omitempty"` // not in the file

	// These are set once the campaign has ended.
	NeverTried  []string              `json:"never_tried,omitempty"`
	Certificate *campaign.Certificate `json:"certificate,omitempty"`
}

// Search counts rounds. RoundBudget is RoundsUsed plus the consecutive failures that each technique may still have.
type Search struct {
	RoundsUsed  int `json:"rounds_used"`
	RoundBudget int `json:"round_budget"`
}

// Usage stands for the agent's tokens, which the controller cannot see.
type Usage struct {
	Available bool `json:"available"`
}

// BuildProgress describes a campaign as of its last change.
func BuildProgress(state campaign.State) Progress {
	config := state.LaunchConfig
	p := Progress{
		SchemaVersion: campaign.SchemaVersion, Status: state.GetStatus(), Epoch: state.Epoch, Current: DescribeActivity(state),
		UpdatedAt: state.ChangedAt, ElapsedSeconds: state.ChangedAt.Sub(config.LaunchedAt).Round(time.Second).Seconds(),
		Model: config.Workload.Model, Machine: config.Machine, Platform: config.Runtime.Platform,
		Target: float64(state.SearchConfig.Target), StackSpeedup: state.GetStackResult().Speedup, Stack: BuildStack(state), BudgetHours: state.SearchConfig.Budget.GPUHours,
	}
	p.GPUSeconds, p.Generations = state.GetDeviceUsage()
	p.NextRunSeconds = roundToThousandths(state.EstimateNextRunSeconds())
	if state.Phase.IsFinal() {
		p.NeverTried, p.Certificate = catalog.RankMethods(state).ListUntried(), state.Certificate
	}
	if baseline := state.Baseline; baseline != nil {
		p.BaselineSeconds, p.StackSeconds, p.Noise = p.Stack.BaselineSeconds, p.Stack.Seconds, baseline.Noise
	}
	for _, technique := range campaign.Techniques {
		status := state.GetTechniqueStatus(technique)
		if layers := state.ListLayers(state.Top); p.Stack.IsFromHoldout && len(layers) == 1 && layers[0].Technique == technique {
			status.BestGain = p.StackSpeedup
		}
		p.Techniques = append(p.Techniques, status)
		p.Search.RoundsUsed += status.Rounds
		p.Search.RoundBudget += status.Rounds + status.RemainingFailureCount
	}
	return p
}

// DescribeActivity says in one line what is happening.
func DescribeActivity(state campaign.State) string {
	run, review := state.GetActiveRun(), state.GetPendingReview()
	switch {
	case state.Hold != nil:
		return state.Hold.Cause
	case run != nil && run.Reason != "":
		return fmt.Sprintf("the %s run %s is active: %s", FormatPurpose(run.Purpose), run.ID, run.Reason)
	case run != nil:
		return fmt.Sprintf("the %s run %s is active", FormatPurpose(run.Purpose), run.ID)
	case state.IsBusy():
		return "the controller is preparing its next step"
	case review != nil:
		return "awaiting the root agent's review of " + review.Run
	case state.Phase == campaign.TargetReached:
		return "the target is reached, and the stack has passed the final verification"
	case state.Phase == campaign.SearchSpaceExhausted:
		return "every technique is closed; this does not prove that the target is unreachable"
	case state.Phase == campaign.UnreachableCertified:
		return fmt.Sprintf("the certified bound allows at most %.2fx", state.Certificate.MaxSpeedup)
	case state.Claim != nil:
		return fmt.Sprintf("awaiting the root agent's %s candidate", state.Claim.Technique)
	case state.HasPassedFinalVerification() && state.NeedsFinalVerification():
		return fmt.Sprintf("on the holdout prompts the interval's low end is %.3fx, under the target; add a gain, or measure more with export --verify",
			state.GetFinalVerdict().SpeedupLow)
	}
	return "awaiting the root agent's next claim or skip"
}
