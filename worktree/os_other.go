//go:build !linux

package worktree

import "syscall"

var gitAttributes *syscall.SysProcAttr
