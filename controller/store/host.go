package store

import (
	"encoding/json"
	"os"
	"sync"
	"time"

	"sgl-diffusion-engine/campaign"
)

// HostFile says which machine last used the database. File locks cannot be trusted between machines.
const HostFile = "host.json"

// HostLease is how long a machine keeps a campaign after its last call of HoldHost.
const HostLease = time.Minute

type hostRecord struct {
	// Kernel is the same in every container of a machine, whose host names are not.
	Kernel string    `json:"kernel"`
	Name   string    `json:"name"`
	At     time.Time `json:"at"`
}

var getKernelID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // without it, all machines look alike
	return campaign.Digest(id)[:16]
})

// HoldHost renews this machine's lease.
func (s Store) HoldHost() {
	name, _ := os.Hostname() // only a label
	// A full disk must not stop a command that would free it.
	_ = os.WriteFile(s.getPath(HostFile), campaign.JSON(hostRecord{getKernelID(), name, time.Now().UTC()}), 0o600)
}

func (s Store) checkHost() error {
	var holder hostRecord
	data, _ := os.ReadFile(s.getPath(HostFile)) // without the file nobody holds it
	if json.Unmarshal(data, &holder) == nil && holder.Kernel != getKernelID() && time.Since(holder.At) < HostLease {
		return campaign.Illegal("the campaign is in use on host %s. Run the command there, or here after the campaign has been idle for %v", holder.Name, HostLease)
	}
	return nil
}
