package process

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// AdoptOrphans keeps every process that this one starts below it, even one that calls setsid and loses its parent.
func AdoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// EndsWithParent makes a child get a signal when the thread that started it ends.
func EndsWithParent(signal syscall.Signal) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: signal}
}

// FileTimes returns the creation and change times of a regular file. regular is false for any other path.
func FileTimes(path string) (born, changed time.Time, regular bool) {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return born, changed, false
	}
	changed = time.Unix(stat.Ctime.Sec, int64(stat.Ctime.Nsec))
	if stat.Mask&unix.STATX_BTIME == 0 {
		return changed, changed, true
	}
	return time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec)), changed, true
}

var (
	networkFileSystems = map[uint32]string{
		unix.NFS_SUPER_MAGIC: "NFS", unix.CIFS_SUPER_MAGIC: "SMB", unix.SMB2_SUPER_MAGIC: "SMB", unix.CEPH_SUPER_MAGIC: "Ceph",
		unix.FUSE_SUPER_MAGIC: "FUSE", 0x0bd00bd0: "Lustre", 0x47504653: "GPFS", 0x19830326: "BeeGFS",
	}
	ephemeralFileSystems = map[uint32]string{unix.OVERLAYFS_SUPER_MAGIC: "a container's overlayfs layer", unix.TMPFS_MAGIC: "tmpfs"}
)

// CanRun returns an error if this operating system cannot run a campaign.
func CanRun() error { return nil }
