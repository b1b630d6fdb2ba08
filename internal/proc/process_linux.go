package proc

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// Process ids cannot come full circle in this time, so until it has passed
	// only the new ones need a look.
	pidsStayOrdered = time.Second
	maxRounds       = 6
)

// search remembers that no process up to an id was a stray at some time.
type search struct {
	cleared   int
	clearedAt time.Time
}

func searchFromNow() search { return search{lastPID(), time.Now()} }

// markChildren gives cmd a mark that stays on all its descendants, whatever they
// do to their environment: a limit on file locks, which Linux no longer enforces.
// A shell sets it, since this process could only set it for all of its children.
func markChildren(cmd *exec.Cmd) {
	for _, pair := range slices.Backward(cmd.Env) {
		if strings.HasPrefix(pair, markerPrefix) {
			// The first is dash's name for the limit, and the second everyone else's.
			script := fmt.Sprintf(`{ ulimit -S -w %d || ulimit -S -x %[1]d; } 2>/dev/null; exec "$@"`, lockLimit(pair))
			cmd.Path, cmd.Args = "/bin/sh", slices.Concat(Shell(script), []string{"sh", cmd.Path}, cmd.Args[1:])
			return
		}
	}
}

func lockLimit(marker string) uint64 {
	digest := sha256.Sum256([]byte(marker))
	return binary.BigEndian.Uint64(digest[:]) >> 2
}

// detached finds nothing, as the marks lead to every process.
func detached(int) []process { return nil }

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

// examine knows a stray by its limit on locks. One that [Run] did not start is
// known by the marker in its environment or, if it wiped that, as servers do to
// set their title, by its working directory and its lack of a terminal.
func (s *Strays) examine(pid int) (p process, isStray bool) {
	var limit unix.Rlimit
	if unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) == nil && limit.Cur == lockLimit(s.marker) {
		return readProcess(pid)
	}
	marker := []byte(s.marker + "\x00")
	root := "/proc/" + strconv.Itoa(pid)
	env, err := os.ReadFile(root + "/environ")
	if os.IsPermission(err) || os.IsNotExist(err) || pid == os.Getpid() {
		return p, false
	}
	if !bytes.Contains(env, marker) && !wiped(env) {
		return p, false
	}
	// In the middle of exec, a process has no environment for a moment.
	for tries := 0; ; tries++ {
		var running bool
		p, running = readProcess(pid)
		if !running || p.kernel {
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
	if bytes.Contains(env, marker) {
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

// The parent-death signal covers the moment before the reaper knows the group.
func ownSession() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}
