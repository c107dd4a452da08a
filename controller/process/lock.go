// Package process holds what the controller needs from Linux: file locks, detached children and process trees.
package process

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// ErrHeld says that another process has the lock.
var ErrHeld = errors.New("the lock is held")

// Lock waits for the lock at path, which only this user can take. Closing the file, or dying, releases it.
func Lock(path string) (*os.File, error) { return lockPrivateFile(path, 0) }

// TryLock is Lock without the wait.
func TryLock(path string) (*os.File, error) { return lockPrivateFile(path, unix.LOCK_NB) }

// TryMachineLock is TryLock for a lock that every user of the machine can take. It creates the directory of path if needed.
func TryMachineLock(path string) (*os.File, error) {
	dir, err := openSharedDir(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	file, err := openLockFile(int(dir.Fd()), filepath.Base(path), path, sharedFileMode)
	if err != nil {
		return nil, err
	}
	return lockFile(file, unix.LOCK_NB)
}

func lockPrivateFile(path string, flags int) (*os.File, error) {
	file, err := openLockFile(unix.AT_FDCWD, path, path, privateFileMode)
	if err != nil {
		return nil, err
	}
	return lockFile(file, flags)
}

// lockFile returns file once it is locked, and closes it on failure.
func lockFile(file *os.File, flags int) (*os.File, error) {
	err := unix.Flock(int(file.Fd()), unix.LOCK_EX|flags)
	if err == nil {
		return file, nil
	}
	if errors.Is(err, unix.EWOULDBLOCK) {
		err = ErrHeld
	}
	return nil, errors.Join(err, file.Close())
}

// Detach starts this program again in a session of its own, and hands it locks. They are never free in between,
// so no second copy can start.
func Detach(locks []*os.File, logPath string, args ...string) error {
	for _, lock := range locks {
		defer lock.Close()
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	command := exec.Command(self, args...)
	command.Dir, command.Stdout, command.Stderr, command.ExtraFiles = "/", log, log, locks
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := command.Start(); err != nil {
		return err
	}
	go func() { _ = command.Wait() }() // only reaps it: its outcome is on disk
	return nil
}

// InheritLock returns the lock at index of those that Detach gave this process, and hides it from child processes.
func InheritLock(index int) *os.File {
	const firstDescriptor = 3
	unix.CloseOnExec(firstDescriptor + index)
	return os.NewFile(uintptr(firstDescriptor+index), "lock")
}
