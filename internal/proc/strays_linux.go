package proc

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	// Process ids cannot come full circle in this time, so until it has passed
	// only the new ones need a look.
	pidsStayOrdered = time.Second
	maxRounds       = 6
	endTimeout      = 30 * time.Second
)

// Strays are the processes that a piece of work left running outside its
// process group. They are known by a marker in their environment. One that
// wiped its environment, as servers do to set their title, is known by its
// working directory and its lack of a terminal.
type Strays struct {
	marker []byte
	dir    string
	spared []int // sessions

	// No process up to this id was a stray at that time.
	cleared   int
	clearedAt time.Time
}

// Track follows the processes that start from now on with the KEY=VALUE pair
// marker, to work in dir.
func Track(marker, dir string) *Strays {
	s := Adopt(marker, dir)
	s.cleared, s.clearedAt = lastPID(), time.Now()
	return s
}

// Adopt is [Track] for work that another process started.
func Adopt(marker, dir string) *Strays { return &Strays{marker: []byte(marker + "\x00"), dir: dir} }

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
		for _, p := range strays {
			_ = syscall.Kill(p.pid, syscall.SIGKILL)
		}
	}
}

// find goes on to the processes that start while it looks, since a daemon may
// just then hand over to its child.
func (s *Strays) find() (strays []process) {
	after := s.cleared
	if time.Since(s.clearedAt) > pidsStayOrdered {
		after = 0
	}
	for round := range maxRounds {
		last := lastPID()
		if last == after && (last != 0 || round > 1) {
			break
		}
		for _, pid := range pidsBetween(after, last) {
			if p, isStray := s.examine(pid); isStray {
				strays = append(strays, p)
			}
		}
		after = last
	}
	if len(strays) == 0 {
		s.cleared, s.clearedAt = after, time.Now()
	}
	return strays
}

// pidsBetween lists the processes that started after the one with the first id,
// or all of them if that is quicker or the ids have wrapped.
func pidsBetween(after, last int) (pids []int) {
	const maxProbes, newest = 1000, 32
	if after > 0 && after <= last && last-after <= maxProbes {
		for pid := after + 1; pid <= last; pid++ {
			if syscall.Tgkill(pid, pid, 0) == nil {
				pids = append(pids, pid)
			}
		}
		return pids
	}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	// The newest may be listed only by the time that their parents have ended.
	for pid := max(1, last-newest); pid <= last; pid++ {
		pids = append(pids, pid)
	}
	return pids
}

func (s *Strays) examine(pid int) (p process, isStray bool) {
	root := "/proc/" + strconv.Itoa(pid)
	env, err := os.ReadFile(root + "/environ")
	if os.IsPermission(err) || os.IsNotExist(err) || pid == os.Getpid() {
		return p, false
	}
	if !bytes.Contains(env, s.marker) && !wiped(env) {
		return p, false
	}
	// In the middle of exec, a process has no environment for a moment.
	for tries := 0; ; tries++ {
		var running bool
		if p, running = readProcess(pid); !running || p.kernel {
			return p, false
		}
		if len(env) == 0 {
			env, _ = os.ReadFile(root + "/environ")
		}
		if len(env) > 0 || p.noEnv || tries == 1000 {
			break
		}
		time.Sleep(100 * time.Microsecond)
	}
	if bytes.Contains(env, s.marker) {
		return p, true
	}
	cwd, _ := os.Readlink(root + "/cwd")
	return p, wiped(env) && !p.terminal && strings.HasPrefix(cwd+"/", s.dir+"/")
}

// wiped is never true of the shells and editors that a person starts.
func wiped(env []byte) bool { return !bytes.Contains(env, []byte("HOME=")) }

type process struct {
	pid, session            int
	terminal, kernel, noEnv bool
}

// readProcess reads /proc/PID/stat, whose fields proc(5) numbers.
func readProcess(pid int) (p process, running bool) {
	const state, session, terminal, flags, startCode, envStart, envEnd = 3, 6, 7, 9, 26, 50, 51
	const exiting, kernelThread = 0x4, 0x200000
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= envEnd-state || fields[0] == "Z" {
		return p, false
	}
	field := func(n int) int {
		value, _ := strconv.Atoi(fields[n-state])
		return value
	}
	return process{
		pid:      pid,
		session:  field(session),
		terminal: field(terminal) != 0,
		kernel:   field(flags)&kernelThread != 0,
		noEnv:    field(startCode) != 0 && field(envStart) == field(envEnd),
	}, field(flags)&exiting == 0
}

// lastPID is the process id that was handed out last, or 0 if that is unknown.
func lastPID() int {
	text, _ := os.ReadFile("/proc/sys/kernel/ns_last_pid")
	pid, _ := strconv.Atoi(string(bytes.TrimSpace(text)))
	return pid
}
