package process

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const (
	privateFileMode = 0o600
	sharedFileMode  = 0o666
	// The sticky bit stops one user from unlinking a lock file that another holds.
	sharedDirMode = fs.ModeSticky | 0o777
)

// openLockFile opens the regular file at path, which is name relative to the descriptor dirFD, or creates it with mode.
// It follows no symlink, and never changes the mode of an existing file, which may be a hard link to any other.
func openLockFile(dirFD int, name, path string, mode uint32) (*os.File, error) {
	// NFS locks only files that are open for writing. O_NONBLOCK keeps a FIFO from blocking the call.
	const flags = unix.O_RDWR | unix.O_NOFOLLOW | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC
	// With fs.protected_regular, O_CREAT without O_EXCL fails on another user's file in a sticky directory.
	fd, err := unix.Openat(dirFD, name, flags|unix.O_CREAT|unix.O_EXCL, mode)
	if err == nil {
		_ = unix.Fchmod(fd, mode) // undoes the umask; a file system without modes refuses it
		return os.NewFile(uintptr(fd), path), nil
	}
	var stat unix.Stat_t
	if errors.Is(err, unix.EEXIST) {
		err = unix.Fstatat(dirFD, name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	}
	if err == nil {
		err = checkRegularFile(stat)
	}
	if err == nil {
		fd, err = unix.Openat(dirFD, name, flags, 0)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open lock file", Path: path, Err: err}
	}
	file := os.NewFile(uintptr(fd), path)
	// The entry may have been replaced since the first check.
	err = unix.Fstat(fd, &stat)
	if err == nil {
		err = checkRegularFile(stat)
	}
	if err != nil {
		return nil, errors.Join(&fs.PathError{Op: "open lock file", Path: path, Err: err}, file.Close())
	}
	return file, nil
}

func checkRegularFile(stat unix.Stat_t) error {
	fileType := "a socket or device"
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		return nil
	case unix.S_IFLNK:
		fileType = "a symlink"
	case unix.S_IFIFO:
		fileType = "a FIFO"
	case unix.S_IFDIR:
		fileType = "a directory"
	}
	return fmt.Errorf("it is %s, not a regular file; remove it", fileType)
}

// openSharedDir opens the directory at path, which must not be a symlink. If it is absent, it is created for all users.
func openSharedDir(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	err := os.Mkdir(path, sharedDirMode)
	isCreated := err == nil
	if !isCreated && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	dir, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) {
		return nil, fmt.Errorf("lock directory %s is a symlink or a file, not a directory", path)
	}
	if err != nil || !isCreated {
		return dir, err
	}
	if err := dir.Chmod(sharedDirMode); err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return dir, nil
}
