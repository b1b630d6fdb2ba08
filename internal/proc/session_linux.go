package proc

import "syscall"

// The parent-death signal covers the moment before the reaper knows the group.
func ownSession() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}
