package proc

import (
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"syscall"
)

// reaperScript keeps the last list of process groups that it was sent, and
// kills them when its input ends, which is when this process has died.
const reaperScript = `while read -r line; do groups=$line; done; [ -z "$groups" ] || kill -s KILL -- $groups`

// groupReaper is one shell that outlives this process just long enough to end
// the groups that were running.
type groupReaper struct {
	mu     sync.Mutex
	input  io.Writer
	groups []int
}

var reaper groupReaper

func (r *groupReaper) start() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.input != nil {
		return nil
	}
	cmd := exec.Command("/bin/sh", "-c", reaperScript) //nolint:noctx // it must outlive every context
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", []string{}, &syscall.SysProcAttr{Setsid: true}
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return fmt.Errorf("start /bin/sh: %w", err)
	}
	r.input = input
	return nil
}

func (r *groupReaper) watch(group int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.groups = append(r.groups, group)
	r.send()
}

func (r *groupReaper) forget(group int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.groups = slices.DeleteFunc(r.groups, func(g int) bool { return g == group })
	r.send()
}

func (r *groupReaper) send() {
	if r.input == nil {
		return
	}
	var line []byte
	for _, group := range r.groups {
		line = append(strconv.AppendInt(line, int64(-group), 10), ' ')
	}
	if _, err := r.input.Write(append(line, '\n')); err != nil {
		r.input = nil // someone killed it; the next Run starts another
	}
}
