package controller

import (
	"cmp"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"sgl-diffusion-engine/catalog/knowledge"
	"sgl-diffusion-engine/controller/process"
	"sgl-diffusion-engine/controller/workspace"
)

// ListMissingSources names the sources of knowledge that are not fetched.
func (c Campaign) ListMissingSources() (missing []string) {
	for _, lock := range (knowledge.Library{Dir: c.GetPath(workspace.KnowledgeDir)}).Locks() {
		if lock.Missing != "" {
			missing = append(missing, lock.Source)
		}
	}
	return missing
}

// FetchInBackground is the body of the process that StartFetching starts.
func (c Campaign) FetchInBackground() error {
	defer process.InheritLock(0).Close()
	// Priority belongs to the thread, and git inherits it from there.
	runtime.LockOSThread()
	if err := unix.Setpriority(unix.PRIO_PROCESS, 0, 19); err != nil {
		return err
	}
	return c.fetchSources()
}

// Fetch tries again the sources that are missing.
func (c Campaign) Fetch() error {
	lock, err := process.Lock(c.GetPath(workspace.KnowledgeLock))
	if err != nil {
		return err
	}
	defer lock.Close()
	return c.fetchSources()
}

func (c Campaign) fetchSources() error {
	state, err := c.LoadState()
	if err == nil {
		err = os.MkdirAll(c.GetPath(workspace.KnowledgeDir), 0o700)
	}
	if err != nil {
		return err
	}
	for i, source := range state.LaunchConfig.Sources {
		state.LaunchConfig.Sources[i].URL = cmp.Or(os.Getenv(workspace.GetURLVariable(source)), source.URL)
	}
	return c.GetLibrary(state).Fetch(state.LaunchConfig.Sources)
}
