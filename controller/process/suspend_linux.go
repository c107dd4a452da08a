package process

import (
	"fmt"
	"os"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Suspension is the state in which SuspendDescendants left this process's tree.
type Suspension struct{ threads map[int]threadState }

// threadState is what another process of the same user could change to slow a thread, or to let it run.
type threadState struct {
	processID, nice int
	policy          uint
	affinity        unix.CPUSet
	// cpuTicks is counted only for descendants.
	cpuTicks uint
}

// stopTimeout bounds the wait for a process in an uninterruptible system call, which stops when that returns.
const stopTimeout = 10 * time.Second

// SuspendDescendants stops every process below this one, so that none can disturb the timing of another.
func SuspendDescendants() Suspension {
	for start := time.Now(); ; time.Sleep(time.Millisecond) {
		for pid := range listProcessTrees(isChild) {
			_ = unix.Kill(pid, unix.SIGSTOP) // it may have exited
		}
		if threads, isStopped := readThreads(); isStopped || time.Since(start) > stopTimeout {
			return Suspension{threads}
		}
	}
}

func readThreads() (threads map[int]threadState, areDescendantsStopped bool) {
	threads, areDescendantsStopped = map[int]threadState{}, true
	processes := listProcessTrees(isChild)
	processes[os.Getpid()] = ""
	for pid := range processes {
		tasks, _ := procfs.AllThreads(pid) // it may have exited
		for _, task := range tasks {
			stat, err := task.Stat()
			state := threadState{processID: pid, nice: stat.Nice, policy: stat.Policy}
			if err != nil || unix.SchedGetaffinity(task.PID, &state.affinity) != nil || stat.State == "Z" {
				continue
			}
			if pid != os.Getpid() {
				state.cpuTicks, areDescendantsStopped = stat.UTime+stat.STime, areDescendantsStopped && stat.State == "T"
			}
			threads[task.PID] = state
		}
	}
	return threads, areDescendantsStopped
}

// Resume continues the descendants. It returns an error if one has run meanwhile, or had its scheduling changed.
func (s Suspension) Resume() (err error) {
	// The kernel's count can lag a stop by a tick or two.
	const tickTolerance = 2
	threads, _ := readThreads()
	for id, now := range threads {
		switch before, isKnown := s.threads[id]; {
		case !isKnown && now.processID == os.Getpid():
		case !isKnown || now.cpuTicks > before.cpuTicks+tickTolerance:
			err = fmt.Errorf("process %d ran while it was suspended for the other run of its block", now.processID)
		case now.nice != before.nice || now.policy != before.policy || now.affinity != before.affinity:
			err = fmt.Errorf("another process changed the priority or the CPU affinity of process %d", now.processID)
		}
	}
	for pid := range listProcessTrees(isChild) {
		_ = unix.Kill(pid, unix.SIGCONT) // it may have exited
	}
	return err
}
