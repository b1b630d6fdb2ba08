package e2e_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// processes returns the command line of each process that descends from one
// that the project started, by its id. They are known by their $HOME.
func (p *project) processes() map[int]string {
	found := map[int]string{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		env, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), "environ"))
		if slices.Contains(strings.Split(string(env), "\x00"), "HOME="+p.Home) {
			args, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), "cmdline"))
			found[pid] = strings.ReplaceAll(string(args), "\x00", " ")
		}
	}
	return found
}

// killProcesses does to the project what stopping its container would.
func (p *project) killProcesses() {
	eventually(func() bool {
		found := p.processes()
		for pid := range found {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		return len(found) == 0
	})
}

func (p *project) wantNoProcess() {
	p.t.Helper()
	if !eventually(func() bool { return len(p.processes()) == 0 }) {
		p.t.Errorf("processes are left: %v", p.processes())
	}
}
