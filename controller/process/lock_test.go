//go:build linux

package process

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func getMode(t *testing.T, path string) fs.FileMode {
	t.Helper()
	info, err := os.Stat(path)
	require.NoError(t, err)
	return info.Mode()
}

func TestLocksRejectNonRegularFiles(t *testing.T) {
	dir := t.TempDir()
	target, absent := filepath.Join(dir, "target"), filepath.Join(dir, "absent")
	require.NoError(t, os.WriteFile(target, nil, 0o600))
	require.NoError(t, os.Symlink(target, filepath.Join(dir, "link")))
	require.NoError(t, os.Symlink(absent, filepath.Join(dir, "dangling")))
	require.NoError(t, unix.Mkfifo(filepath.Join(dir, "fifo"), 0o600))
	require.NoError(t, os.Mkdir(filepath.Join(dir, "directory"), 0o700))
	for name, expected := range map[string]string{"link": "a symlink", "dangling": "a symlink", "fifo": "a FIFO", "directory": "a directory"} {
		for _, acquireLock := range []func(string) (*os.File, error){Lock, TryLock, TryMachineLock} {
			_, err := acquireLock(filepath.Join(dir, name))
			assert.ErrorContains(t, err, filepath.Join(dir, name)+": it is "+expected)
		}
	}
	assert.Equal(t, fs.FileMode(0o600), getMode(t, target))
	assert.NoFileExists(t, absent)
}

func TestMachineLockRejectsSymlinkedDirectory(t *testing.T) {
	target, link := t.TempDir(), filepath.Join(t.TempDir(), "leases")
	require.NoError(t, os.Symlink(target, link))
	_, err := TryMachineLock(filepath.Join(link, "device.lock"))
	assert.ErrorContains(t, err, link+" is a symlink")
	assert.NoFileExists(t, filepath.Join(target, "device.lock"))
}

func TestMachineLockKeepsExistingModes(t *testing.T) {
	dir := t.TempDir()
	dirMode := getMode(t, dir)
	target, hardLink := filepath.Join(dir, "target"), filepath.Join(dir, "device.lock")
	require.NoError(t, os.WriteFile(target, nil, 0o600))
	require.NoError(t, os.Link(target, hardLink))
	held, err := TryMachineLock(hardLink)
	require.NoError(t, err)
	defer held.Close()
	assert.Equal(t, fs.FileMode(0o600), getMode(t, target))
	assert.Equal(t, dirMode, getMode(t, dir))
}

func TestCreatedModesIgnoreUmask(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "leases")
	defer unix.Umask(unix.Umask(0o077))
	shared, err := TryMachineLock(filepath.Join(dir, "shared"))
	require.NoError(t, err)
	defer shared.Close()
	private, err := TryLock(filepath.Join(dir, "private"))
	require.NoError(t, err)
	defer private.Close()
	assert.Equal(t, fs.ModeDir|fs.ModeSticky|0o777, getMode(t, dir))
	assert.Equal(t, fs.FileMode(0o666), getMode(t, shared.Name()))
	assert.Equal(t, fs.FileMode(0o600), getMode(t, private.Name()))
}

func TestMachineLockIsSharedBetweenUsers(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("skipped: changing the file system UID needs root")
	}
	parent := t.TempDir()
	require.NoError(t, os.Chmod(parent, 0o777))
	t.Chdir(parent)
	tryLockAs := func(uid int) (*os.File, error) {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		require.NoError(t, unix.Setfsuid(uid))
		defer func() { require.NoError(t, unix.Setfsuid(0)) }()
		return TryMachineLock("leases/device.lock")
	}
	first, err := tryLockAs(60001)
	require.NoError(t, err)
	_, err = tryLockAs(60002)
	require.ErrorIs(t, err, ErrHeld)
	require.NoError(t, first.Close())
	second, err := tryLockAs(60002)
	require.NoError(t, err)
	assert.NoError(t, second.Close())
}
