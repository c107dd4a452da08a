package process

import (
	"os"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// killTimeout bounds the wait after SIGKILL, which a process that is stuck in a driver ignores.
const killTimeout = time.Minute

type processFilter func(process procfs.Proc, parentID int) bool

// listProcessTrees returns the names, by process ID, of the live processes that isRoot selects and of their descendants.
func listProcessTrees(isRoot processFilter) map[int]string {
	var queue []int
	children, names := map[int][]int{}, map[int]string{}
	processes, _ := procfs.AllProcs() // without /proc no process is found
	for _, process := range processes {
		stat, err := process.Stat()
		if err != nil {
			continue // it has just exited
		}
		children[stat.PPID] = append(children[stat.PPID], process.PID)
		if isRoot(process, stat.PPID) {
			queue = append(queue, process.PID)
		}
		if stat.State != "Z" || stat.NumThreads != 1 {
			names[process.PID] = stat.Comm
		}
	}
	live := map[int]string{}
	for ; len(queue) > 0; queue = append(queue[1:], children[queue[0]]...) {
		if name, isLive := names[queue[0]]; isLive {
			live[queue[0]] = name
		}
	}
	return live
}

func isChild(_ procfs.Proc, parentID int) bool { return parentID == os.Getpid() }

// IsDescendant reports whether pid is a live descendant of this process.
func IsDescendant(pid int) bool {
	_, found := listProcessTrees(isChild)[pid]
	return found
}

// KillDescendants waits up to timeout for this process's descendants to exit, then kills the rest and returns their names.
func KillDescendants(timeout time.Duration) (killed []string) {
	return killProcessTrees(isChild, timeout)
}

// KillMarked kills the processes that were started with an environment entry that begins with prefix, and their descendants.
func KillMarked(prefix string) {
	killProcessTrees(func(process procfs.Proc, _ int) bool {
		environ, _ := process.Environ() // another user's is unreadable, and is not ours
		return process.PID != os.Getpid() && slices.ContainsFunc(environ, func(entry string) bool { return strings.HasPrefix(entry, prefix) })
	}, 0)
}

func killProcessTrees(isRoot processFilter, timeout time.Duration) (killed []string) {
	isKilled := map[int]bool{}
	for start := time.Now(); time.Since(start) < timeout+killTimeout; time.Sleep(10 * time.Millisecond) {
		live := listProcessTrees(isRoot)
		if len(live) == 0 {
			break
		}
		if time.Since(start) < timeout {
			continue
		}
		for pid, name := range live {
			if unix.Kill(pid, unix.SIGKILL) == nil && !isKilled[pid] {
				isKilled[pid], killed = true, append(killed, name)
			}
		}
	}
	return killed
}

// SandboxCommand is the hidden command that calls ExecSandboxed.
const SandboxCommand = "sandbox"
