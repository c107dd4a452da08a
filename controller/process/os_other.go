//go:build !linux

package process

import (
	"syscall"
	"time"

	"sgl-diffusion-engine/campaign"
)

// On other systems than Linux the program is a client, and starts no run.

var networkFileSystems, ephemeralFileSystems map[uint32]string

func CanRun() error {
	return campaign.BadInput("campaigns run on Linux; select a Linux machine with --host or --container")
}

func AdoptOrphans() error { return CanRun() }

func EndsWithParent(syscall.Signal) *syscall.SysProcAttr { return &syscall.SysProcAttr{} }

func FileTimes(string) (born, changed time.Time, regular bool) { return born, changed, false }

type Suspension struct{}

func SuspendDescendants() Suspension { return Suspension{} }

func (Suspension) Resume() error { return nil }

func PrepareSandbox(string, string, []string) ([]string, error) { return nil, nil }

func ExecSandboxed(string, []string) error { return CanRun() }
