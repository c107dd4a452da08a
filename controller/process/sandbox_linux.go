package process

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
	access "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"sgl-diffusion-engine/campaign"
)

// readablePaths is the argument of ExecSandboxed. Landlock lists what is allowed.
type readablePaths struct{ Dirs, Files []string }

// PrepareSandbox returns the words to put before a command so that it can read no file under deniedDir, except under
// allowedDirs. It writes rulesPath. The result is nil where the kernel lacks Landlock or a directory cannot be listed.
func PrepareSandbox(rulesPath, deniedDir string, allowedDirs []string) (prefix []string, err error) {
	// Version 1 would forbid every rename between directories.
	const minVersion = 2
	if version, _ := access.LandlockGetABIVersion(); version < minVersion {
		return nil, nil
	}
	path, err := filepath.EvalSymlinks(deniedDir)
	if err != nil {
		return nil, err
	}
	readable := readablePaths{Dirs: allowedDirs}
	for ; path != "/"; path = filepath.Dir(path) {
		siblings, err := os.ReadDir(filepath.Dir(path))
		if err != nil {
			return nil, nil //nolint:nilerr // the verdict records that there was no sandbox
		}
		for _, sibling := range siblings {
			// A symlink's target has a rule of its own, unless it is denied.
			switch name := filepath.Join(filepath.Dir(path), sibling.Name()); {
			case name == path || sibling.Type()&fs.ModeSymlink != 0:
			case sibling.IsDir():
				readable.Dirs = append(readable.Dirs, name)
			default:
				readable.Files = append(readable.Files, name)
			}
		}
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return []string{self, SandboxCommand, rulesPath}, os.WriteFile(rulesPath, campaign.JSON(readable), 0o600)
}

// ExecSandboxed applies the rules that PrepareSandbox wrote, and replaces this process with argv.
func ExecSandboxed(rulesPath string, argv []string) error {
	var readable readablePaths
	rules, err := os.ReadFile(rulesPath)
	if err == nil {
		err = json.Unmarshal(rules, &readable)
	}
	if err != nil {
		return err
	}
	const read, readAndMove = landlock.AccessFSSet(access.AccessFSReadFile), landlock.AccessFSSet(access.AccessFSReadFile | access.AccessFSRefer)
	err = landlock.Config{HandledAccessFS: readAndMove}.RestrictPaths(
		landlock.PathAccess(readAndMove, filterOpenable(readable.Dirs)...).IgnoreIfMissing(), landlock.PathAccess(read, filterOpenable(readable.Files)...).IgnoreIfMissing())
	if err != nil {
		return err
	}
	// The signal that EndsWithParent asks for belongs to one thread, and only the calling thread survives.
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0); err != nil {
		return err
	}
	return syscall.Exec(argv[0], argv, os.Environ())
}

// filterOpenable leaves out paths such as another user's mount, for which no rule can be made.
func filterOpenable(paths []string) (openable []string) {
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			openable = append(openable, path)
		}
	}
	return openable
}
