package workspace

import (
	"encoding/json"
	"errors"
	"os"
	"runtime/debug"

	"github.com/google/renameio/v2"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/process"
	"sgl-diffusion-engine/controller/store"
	"sgl-diffusion-engine/progress"
	"sgl-diffusion-engine/verifier"
)

const (
	summaryFile = "summary.cache"
	viewLock    = "view.lock"
)

// LoadState returns the current state of a campaign that has been launched.
func (w Workspace) LoadState() (campaign.State, error) {
	state, err := w.GetStore().Load()
	if err == nil && state.Seq == 0 {
		err = campaign.Illegal("the launch of %s did not finish; repeat it", w.Dir)
	}
	return state, err
}

// CommitEvents appends events that were derived from the state with seq, and then updates the views of the new state.
// It returns store.ErrStale if another commit came first.
func (w Workspace) CommitEvents(seq int, events ...campaign.Event) (campaign.State, error) {
	state, err := w.GetStore().Append(seq, events...)
	if err == nil {
		_ = w.writeViews(state) // the events stand, and the next commit writes the views again
	}
	return state, err
}

// summaryCache is valid for one state and one version of this program.
type summaryCache struct {
	State   store.Version          `json:"state"`
	Program string                 `json:"program"`
	Summary progress.CachedSummary `json:"summary"`
}

// GetProgramVersion returns the module's version, which the Go tools derive from the commit.
func GetProgramVersion() string {
	if info, isKnown := debug.ReadBuildInfo(); isKnown {
		return info.Main.Version
	}
	return "unknown"
}

func buildSummary(state campaign.State) progress.CachedSummary {
	var losslessBound campaign.Certificate
	if state.Baseline != nil {
		losslessBound = verifier.ComputeBound(state, state.Baseline.StageSeconds, true)
	}
	return progress.BuildCachedSummary(state, losslessBound)
}

func (w Workspace) writeViews(state campaign.State) error {
	lock, err := process.Lock(w.GetPath(viewLock))
	if err != nil {
		return err
	}
	defer lock.Close()
	version, err := w.GetStore().ReadVersion()
	if err != nil || version.Seq != state.Seq {
		return err // a later commit writes its own views
	}
	summary := buildSummary(state)
	cache := campaign.JSON(summaryCache{version, GetProgramVersion(), summary})
	return errors.Join(renameio.WriteFile(w.GetPath(summaryFile), cache, 0o600, renameio.WithTempDir(w.Dir)), WriteJSON(w.GetPath(progress.File), summary.Progress))
}

// LoadSummary returns what work and progress show. It decodes the state only if the cache is missing or outdated.
func (w Workspace) LoadSummary() (progress.CachedSummary, error) {
	version, err := w.GetStore().ReadVersion()
	if err != nil {
		return progress.CachedSummary{}, err
	}
	var cache summaryCache
	data, _ := os.ReadFile(w.GetPath(summaryFile)) // a missing cache does not decode
	if json.Unmarshal(data, &cache) == nil && cache.State == version && cache.Program == GetProgramVersion() {
		return cache.Summary, nil
	}
	state, err := w.LoadState()
	if err != nil {
		return progress.CachedSummary{}, err
	}
	return buildSummary(state), nil
}
