package proc_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/orch/orch/internal/proc"
)

func shell(script string, out io.Writer) proc.Command {
	return proc.Command{Args: proc.Shell(script), Env: []string{"PATH=" + os.Getenv("PATH")}, Stdout: out, Stderr: out}
}

func TestRunReportsHowTheProgramEnded(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		script, output string
		code           int
	}{
		{"cat; echo err >&2; echo \"[$HOME]\"; exit 7", "in\nerr\n[]\n", 7},
		{"kill -9 $$", "", 137},
		{"head -c 300000 /dev/zero | tr '\\0' x", strings.Repeat("x", 300000), 0},
	} {
		var out strings.Builder
		cmd := shell(c.script, &out)
		cmd.Stdin = strings.NewReader("in\n")
		if code, err := proc.Run(t.Context(), cmd); err != nil || code != c.code || out.String() != c.output {
			t.Errorf("%s: exit %d, %v, output %.40q", c.script, code, err, out.String())
		}
	}
	if _, err := proc.Run(t.Context(), proc.Command{Args: []string{"/no/such/program"}}); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing program: %v", err)
	}
}

func TestSpoolTakesAllOfAProgramThatWillNotWait(t *testing.T) {
	const size = 4 << 20
	if os.Getenv("PLAY_NODE") != "" {
		_, _ = io.WriteString(os.Stdout, "ready\n")
		_, _ = io.ReadAll(os.Stdin)
		_ = syscall.SetNonblock(syscall.Stdout, true)
		_, _ = syscall.Write(syscall.Stdout, make([]byte, size))
		syscall.Exit(0)
	}
	t.Parallel()
	dir := t.TempDir()
	stdin, proceed := io.Pipe()
	got := 0
	// The program goes on only once its first line has come through.
	count := writerFunc(func(p []byte) { got += len(p); _ = proceed.Close() })

	code, err := proc.Run(t.Context(), proc.Command{
		Args: []string{os.Args[0], "-test.run=^" + t.Name() + "$"}, Env: []string{"PLAY_NODE=1"},
		Stdin: stdin, Stdout: count, SpoolDir: dir,
	})

	if want := len("ready\n") + size; code != 0 || err != nil || got != want {
		t.Errorf("exit %d, %v, and %d of %d bytes", code, err, got, want)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

// lifeline is a pipe that reaches its end only once every process that was
// given it has ended.
func lifeline(t *testing.T) (*bufio.Reader, *os.File) {
	t.Helper()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.Close() })
	return bufio.NewReader(r), w
}

func TestGroupEndsWithItsLeader(t *testing.T) {
	t.Parallel()
	r, w := lifeline(t)
	if _, err := proc.Run(t.Context(), shell("(sleep 60; echo survived) &", w)); err != nil {
		t.Fatal(err)
	}
	_ = w.Close()
	if rest, _ := io.ReadAll(r); len(rest) > 0 {
		t.Errorf("the child %s", rest)
	}
}

func TestCancelLetsTheGroupCleanUp(t *testing.T) {
	t.Parallel()
	r, w := lifeline(t)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = r.ReadString('\n')
		cancel()
	}()
	_, err := proc.Run(ctx, shell(`(trap 'echo cleaned' TERM; echo ready; while :; do sleep 0.1; done) 2>/dev/null & wait`, w))
	_ = w.Close()
	if rest, _ := io.ReadAll(r); !errors.Is(err, context.Canceled) || string(rest) != "cleaned\n" {
		t.Errorf("got %v and %q", err, rest)
	}
}

func TestGroupEndsWhenOrchIsKilled(t *testing.T) {
	if os.Getenv("PLAY_ORCH") != "" {
		go func() {
			for !proc.Watching() {
				time.Sleep(time.Millisecond)
			}
			_, _ = io.WriteString(os.Stdout, "watched\n")
		}()
		_, _ = proc.Run(t.Context(), shell("(sleep 60; echo survived) & echo forked; wait", os.Stdout))
		return
	}
	t.Parallel()
	r, w := lifeline(t)
	orch := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	orch.Env, orch.Stdout = append(os.Environ(), "PLAY_ORCH=1"), w
	orch.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := orch.Start(); err != nil {
		t.Fatal(err)
	}
	_ = w.Close()
	for range 2 { // watched and forked, in either order
		_, _ = r.ReadString('\n')
	}
	_ = syscall.Kill(-orch.Process.Pid, syscall.SIGKILL)
	_ = orch.Wait()
	if rest, _ := io.ReadAll(r); len(rest) > 0 {
		t.Errorf("the child %s", rest)
	}
}

func TestTailKeepsTheEnd(t *testing.T) {
	t.Parallel()
	tail := proc.NewTail(4)
	for _, part := range []string{"abcdefgh", "ij", "klm", "é", "xyz"} {
		_, _ = io.WriteString(tail, part)
	}
	if got := tail.String(); got != "xyz" {
		t.Errorf("got %q", got)
	}
}

func TestReservePortsSkipsWhatIsTaken(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	reserve := func() (int, func()) {
		first, release, err := proc.ReservePorts(dir)
		if err != nil {
			t.Fatal(err)
		}
		return first, release
	}
	a, releaseA := reserve()
	b, releaseB := reserve()
	defer releaseB()
	// If this fails, someone else listens there, which serves as well.
	if server, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:"+strconv.Itoa(a+9)); err == nil {
		defer server.Close()
	}
	releaseA()
	c, releaseC := reserve()
	defer releaseC()
	if a == b || c == a || c == b {
		t.Errorf("got blocks %d, %d and %d", a, b, c)
	}
}
