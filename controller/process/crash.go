package process

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// CrashPoint kills this process if the directory $SGL_DIFFUSION_CRASH holds a file of that name, and removes the file.
// Tests stop the program this way between two steps that no transaction joins.
func CrashPoint(name string) {
	if dir := os.Getenv("SGL_DIFFUSION_CRASH"); dir != "" && os.Remove(filepath.Join(dir, name)) == nil {
		_ = unix.Kill(os.Getpid(), unix.SIGKILL)
		select {}
	}
}
