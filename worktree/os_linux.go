package worktree

import "syscall"

// gitAttributes terminate git with its parent, so that it cannot hold its locks against the next command.
var gitAttributes = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
