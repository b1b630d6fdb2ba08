package proc

import (
	"fmt"
	"slices"
	"syscall"
	"time"
)

const (
	markerPrefix = "ORCH_WORKTREE_"
	endTimeout   = 30 * time.Second
)

// Marker returns the KEY=VALUE pair for the environment of the work called id.
func Marker(id string) string { return markerPrefix + id + "=1" }

// Strays are the processes that a piece of work left running outside its
// process group.
type Strays struct {
	search
	marker string
	dir    string
	spared []int // sessions
}

// Track follows the processes that start from now on with a [Marker], to work in dir.
func Track(marker, dir string) *Strays {
	return &Strays{search: searchFromNow(), marker: marker, dir: dir}
}

// Adopt is [Track] for work that another process started.
func Adopt(marker, dir string) *Strays { return &Strays{marker: marker, dir: dir} }

// Spare exempts the strays that run now, and their children, from [Strays.End].
func (s *Strays) Spare() {
	for _, p := range s.find() {
		s.spared = append(s.spared, p.session)
	}
}

// EndAll is [Strays.End], and spares none.
func (s *Strays) EndAll() error {
	s.spared = nil
	return s.End()
}

// End kills the strays and returns once they are gone.
func (s *Strays) End() error {
	for deadline := time.Now().Add(endTimeout); ; time.Sleep(time.Millisecond) {
		strays := slices.DeleteFunc(s.find(), func(p process) bool { return slices.Contains(s.spared, p.session) })
		if len(strays) == 0 {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("process %d in %s does not end: stop it and run again", strays[0].pid, s.dir)
		}
		killAll(strays)
	}
}

func killAll(processes []process) {
	for _, p := range processes {
		_ = syscall.Kill(p.pid, syscall.SIGKILL)
	}
}
