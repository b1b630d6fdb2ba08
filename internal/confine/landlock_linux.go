package confine

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

const (
	fileWrites = ll.AccessFSWriteFile | ll.AccessFSTruncate
	allWrites  = fileWrites | ll.AccessFSRefer | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile |
		ll.AccessFSMakeDir | ll.AccessFSMakeReg | ll.AccessFSMakeSym | ll.AccessFSMakeSock |
		ll.AccessFSMakeFifo | ll.AccessFSMakeChar | ll.AccessFSMakeBlock
)

// startInLandlock restricts one thread for good, and starts cmd from it. So it
// needs no helper program, and the rest of this process stays free.
func startInLandlock(b Box, cmd *exec.Cmd) error {
	ruleset, _, err := landlock.Config{HandledAccessFS: allWrites}.BestEffort().NewRulesetFD(landlockRules(b.policy)...)
	if err != nil {
		return err
	}
	if ruleset < 0 {
		return errors.New("the kernel lacks it")
	}
	defer unix.Close(ruleset)
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with this goroutine
		if err := errors.Join(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), ll.LandlockRestrictSelf(ruleset, 0)); err != nil {
			started <- err
			return
		}
		if err := cmd.Start(); err != nil {
			started <- err
			return
		}
		pid := cmd.Process.Pid
		started <- nil
		// The end of this thread would send the child its parent-death signal.
		for err := error(unix.EINTR); errors.Is(err, unix.EINTR); {
			err = unix.Waitid(unix.P_PID, pid, nil, unix.WEXITED|unix.WNOWAIT, nil)
		}
	}()
	return <-started
}

// landlockRules grants all that p allows. Landlock knows no exception to a
// grant, so a directory that holds a read-only path is granted entry by entry.
func landlockRules(p policy) []landlock.Rule {
	var rules []landlock.Rule
	var grant func(path string, kind fs.FileMode)
	grant = func(path string, kind fs.FileMode) {
		switch {
		case kind&fs.ModeSymlink != 0, !p.allows(path):
		case !kind.IsDir():
			rules = append(rules, landlock.PathAccess(fileWrites, path).IgnoreIfMissing())
		case !p.protectsWithin(path):
			rules = append(rules, landlock.PathAccess(allWrites, path).IgnoreIfMissing())
		default:
			entries, _ := os.ReadDir(path) // what cannot be listed stays denied
			for _, entry := range entries {
				grant(filepath.Join(path, entry.Name()), entry.Type())
			}
		}
	}
	grant("/", fs.ModeDir)
	for path := range p {
		if info, err := os.Lstat(path); err == nil {
			grant(path, info.Mode())
		}
	}
	return rules
}
