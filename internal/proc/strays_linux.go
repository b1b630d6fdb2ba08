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
	// only those handed out since Track need a look.
	pidsStayOrdered = time.Second
	endTimeout      = 30 * time.Second
)

// Strays are the processes that a piece of work left running outside its
// process group. They are known by a marker in their environment. One that
// wiped its environment, as servers do to set their title, is known by its
// working directory and its lack of a terminal.
type Strays struct {
	marker  []byte
	dir     string
	since   time.Time
	lastPID int
	spared  []int // sessions
}

// Track follows the processes that start from now on with the KEY=VALUE pair
// marker, to work in dir.
func Track(marker, dir string) *Strays {
	s := Adopt(marker, dir)
	s.since, s.lastPID = time.Now(), lastPID()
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

// find looks again whenever a process ended under its eyes, since that is how
// a daemon hands over to its child.
func (s *Strays) find() (strays []process) {
	seen := map[int]bool{os.Getpid(): true}
	for again, rounds := true, 0; again && rounds < 8; rounds++ {
		again = false
		for _, pid := range s.candidates() {
			if seen[pid] {
				continue
			}
			seen[pid] = true
			p, isStray, ended := s.examine(pid)
			if again = again || ended; isStray {
				strays = append(strays, p)
			}
		}
	}
	return strays
}

func (s *Strays) candidates() (pids []int) {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	after := 0
	if time.Since(s.since) < pidsStayOrdered && lastPID() >= s.lastPID {
		after = s.lastPID
	}
	for _, name := range names {
		if name[0] > '9' {
			continue
		}
		if pid, _ := strconv.Atoi(name); pid > after {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (s *Strays) examine(pid int) (p process, isStray, ended bool) {
	root := "/proc/" + strconv.Itoa(pid)
	env, err := os.ReadFile(root + "/environ")
	if os.IsPermission(err) {
		return p, false, false
	}
	if !bytes.Contains(env, s.marker) && !wiped(env) {
		return p, false, false
	}
	// In the middle of exec, a process has no environment for a moment.
	for tries := 0; ; tries++ {
		var running bool
		if p, running = readProcess(pid); !running || p.kernel {
			return p, false, !running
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
		return p, true, false
	}
	cwd, _ := os.Readlink(root + "/cwd")
	return p, wiped(env) && !p.terminal && strings.HasPrefix(cwd+"/", s.dir+"/"), false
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
	load, _ := os.ReadFile("/proc/loadavg")
	pid, _ := strconv.Atoi(string(bytes.TrimSpace(load[bytes.LastIndexByte(load, ' ')+1:])))
	return pid
}
