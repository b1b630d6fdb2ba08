package proc

import (
	"bytes"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// search keeps nothing: each looks at all of the user's processes.
type search struct{}

func searchFromNow() search { return search{} }

// markChildren does nothing, as macOS has no mark but the environment.
func markChildren(*exec.Cmd) {}

type process struct{ pid, parent, session int }

// find returns the processes that have the marker, and their descendants.
func (s *Strays) find() []process {
	marker := []byte("\x00" + s.marker + "\x00")
	return families(func(p process) bool {
		argsAndEnv, _ := unix.SysctlRaw("kern.procargs2", p.pid) // it may just have ended
		return bytes.Contains(argsAndEnv, marker)
	})
}

// detached returns the descendants of leader that have a session of their own,
// as an agent's shell does.
func detached(leader int) []process {
	family := families(func(p process) bool { return p.pid == leader })
	return slices.DeleteFunc(family, func(p process) bool { return p.session == leader })
}

// families returns the user's processes that isHead picks, and their descendants.
func families(isHead func(process) bool) []process {
	const zombie = 5
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	var found []process
	children := map[int][]process{}
	for _, info := range all {
		p := process{pid: int(info.Proc.P_pid), parent: int(info.Eproc.Ppid)}
		p.session, _ = unix.Getsid(p.pid)
		switch {
		case info.Proc.P_stat == zombie, p.pid == os.Getpid():
		case isHead(p):
			found = append(found, p)
		default:
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
	}
	return found
}

func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
