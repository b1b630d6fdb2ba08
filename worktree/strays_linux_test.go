package worktree_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

// daemon is a script that leaves a command running in a session of its own, and
// prints its process id.
func daemon(launcher, command string) string {
	return fmt.Sprintf(`echo $(setsid %s sh -c 'echo $$; exec >/dev/null 2>&1; %s' &)`, launcher, command)
}

func running(pid string) bool {
	maps, _ := os.ReadFile("/proc/" + pid + "/maps")
	return len(maps) > 0
}

func TestStraysEndBeforeTheCommit(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	l := f.lease()
	server := l.work(daemon("", "exec sleep 600"))
	f.must(l.MarkPrepared(t.Context()))
	person := f.In(l.dir()).Command("sleep", "600")
	person.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	f.must(person.Start())
	t.Cleanup(func() { _ = person.Wait() })

	strays := []string{
		l.work(daemon("", "while :; do echo x >> a; sleep 0.01; done")),
		l.work(daemon("", "cd /; exec sleep 600")),
		l.work(daemon("env -i", "exec /bin/sleep 600")),
	}
	l.commit()
	for i, pid := range strays {
		f.equal(fmt.Sprint("stray ", i), running(pid), false)
	}
	f.equal("status", l.work("git status --porcelain"), "")
	f.equal("setup's server during verification", running(server), true)
	l.release()
	f.equal("setup's server afterwards", running(server), false)
	f.equal("a person's process", running(fmt.Sprint(person.Process.Pid)), true)
}

func TestAWorkerThatOutlivedItsHolderIsEnded(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	out, kill := f.startHolder("PLAY_STUCK=1")
	line, _ := out.ReadString('\n')
	fields := strings.SplitN(strings.TrimSpace(line), " ", 3)
	ref, marker, dir := fields[0], fields[1], fields[2]
	pid := f.shell(dir, append([]string{marker}, f.Env...), "echo late > a; "+daemon("", "exec sleep 600"))
	kill(false)
	f.sh("mkdir -p .git/refs/orch; touch .git/refs/heads/orch/w.lock .git/" + ref + ".lock")

	l := f.lease() // recovers by itself
	f.equal("running", running(pid), false)
	f.equal("saved", l.changes(ref), "M a, A src/work")
	f.equal("reused", l.dir()+l.work("git status --porcelain"), dir)
}

func TestWorkSurvivesAFullDisk(t *testing.T) {
	t.Parallel()
	if os.Getenv("ORCH_TEST_SMALL_DISK") == "" {
		disk := t.TempDir()
		inner := exec.CommandContext(t.Context(), orchtest.Need(t, "bwrap"), "--dev-bind", "/", "/", "--size", "16777216", "--tmpfs", disk,
			os.Args[0], "-test.run=^"+t.Name()+"$")
		inner.Env = append(os.Environ(), "ORCH_TEST_SMALL_DISK=1", "TMPDIR="+disk)
		if out, err := inner.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	f := newFixture(t)
	filler, failures := filepath.Join(f.Home, "filler"), 0
	// The disk fills up one block later each time, until the commit fits.
	for free := 0; failures == free; free++ {
		l := f.lease()
		work := fmt.Sprint("work ", free)
		l.work("echo " + work + " > a")
		_ = os.WriteFile(filler, make([]byte, 16<<20), 0o644)
		info, err := os.Stat(filler)
		f.must(err)
		f.must(os.Truncate(filler, info.Size()-int64(free*os.Getpagesize())))
		if _, err := l.tryCommit(); err != nil {
			failures++
		}
		_ = l.Release(t.Context())
		_ = f.open().Recover(t.Context())

		f.must(os.Remove(filler))
		f.must(f.open().Recover(t.Context()))
		f.equal("saved", f.Git("show", l.opts.SaveRef+":a"), work)
	}
	f.equal("some commits failed", failures > 2, true)
	f.equal("kept", f.clean(false).Kept, []string{})
	f.Git("fsck", "--strict")
}
