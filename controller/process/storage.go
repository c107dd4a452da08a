package process

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// Storage describes the file system of a directory.
type Storage struct {
	FreeBytes uint64
	// Network and Ephemeral name its type if it is shared with other machines, or is lost with its container or at a reboot.
	Network, Ephemeral string
}

// InspectStorage describes the file system of dir, or of its nearest existing ancestor.
func InspectStorage(dir string) Storage {
	var stat unix.Statfs_t
	for unix.Statfs(dir, &stat) != nil && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	return Storage{stat.Bavail * uint64(stat.Bsize), networkFileSystems[uint32(stat.Type)], ephemeralFileSystems[uint32(stat.Type)]}
}

// CheckFreeSpace fails if one of the directories has too little space to seal a run.
func CheckFreeSpace(dirs ...string) error {
	const minFreeBytes = 32 << 20
	for _, dir := range dirs {
		if free := InspectStorage(dir).FreeBytes; free < minFreeBytes {
			return fmt.Errorf("the disk of %s is full: %d MB are free, and %d MB are required. "+
				"Free disk space (gc removes reproducible files), then repeat the command or resume", dir, free>>20, minFreeBytes>>20)
		}
	}
	return nil
}

// RemoveBusy removes a directory that the helpers of a killed git may go on writing to for a moment.
func RemoveBusy(dir string) error {
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		if err := os.RemoveAll(dir); !errors.Is(err, unix.ENOTEMPTY) || time.Now().After(deadline) {
			return err
		}
	}
}
