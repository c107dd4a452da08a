package workspace

import (
	"errors"
	"os"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/process"
)

// The hidden commands that run in the background, and the locks that they hold.
const (
	DaemonCommand = "daemon"
	FetchCommand  = "fetch"

	DaemonLock    = "daemon.lock"
	KnowledgeLock = "knowledge.lock"
)

// StartDaemon starts the daemon unless one is running.
func (w Workspace) StartDaemon() (isStarted bool, err error) {
	return w.startInBackground(DaemonCommand, DaemonLock)
}

// StartDaemonIfBusy calls StartDaemon if state has work due.
func (w Workspace) StartDaemonIfBusy(state campaign.State) (isStarted bool, err error) {
	if !state.IsBusy() {
		return false, nil
	}
	return w.StartDaemon()
}

// StartFetching starts the download of the sources of knowledge, unless one is running.
func (w Workspace) StartFetching() error {
	_, err := w.startInBackground(FetchCommand, KnowledgeLock)
	return err
}

func (w Workspace) startInBackground(command, lockName string) (isStarted bool, err error) {
	lock, err := process.TryLock(w.GetPath(lockName))
	if errors.Is(err, process.ErrHeld) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, process.Detach([]*os.File{lock}, w.GetPath(LogFile), command, "--campaign", w.Dir)
}

// GetURLVariable names the variable that carries a source's URL to the download, since the stored URL has no credentials.
func GetURLVariable(source campaign.Source) string {
	return "SGL_DIFFUSION_URL_" + strings.ToUpper(source.Name)
}
