// Package proc runs the commands of workers and checks so that they end when
// they should: with their leader, with their context, and with orch.
package proc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/orch/orch/internal/text"
)

const defaultGrace = 3 * time.Second

// Stop is how a program is ended. The zero value is SIGTERM, and three seconds.
type Stop struct {
	Signal syscall.Signal
	// Grace is how long its group may then take to clean up, before SIGKILL.
	Grace time.Duration
}

// Command is a program to run. Streams that are nil are the null device.
type Command struct {
	Args           []string
	Dir            string
	Env            []string // complete: nothing is inherited
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// SpoolDir, if set, is where Stdout passes through a file instead of a pipe.
	// That is for programs, such as Node's, that exit without waiting for a full
	// pipe to empty. It is not for shell scripts: `>/dev/stdout` empties a file.
	SpoolDir string
	// Stop applies when the context ends.
	Stop Stop
	// Start, if set, stands in for [exec.Cmd.Start], such as to enter a sandbox.
	Start func(*exec.Cmd) error
}

// Shell returns the arguments that run script.
func Shell(script string) []string { return []string{"/bin/sh", "-c", script} }

// Quote makes s one word of a script.
func Quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// Pairs spells variables as NAME=VALUE, in order of name.
func Pairs(env map[string]string) []string {
	return text.Each(slices.Sorted(maps.Keys(env)), func(name string) string { return name + "=" + env[name] })
}

// Getenv returns the last value that env gives to name.
func Getenv(env []string, name string) string {
	for _, pair := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// Sleep waits for d, or returns the error of a ctx that ends sooner.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Run runs c in a session of its own, without a terminal. Its process group
// ends when it does, when ctx does, and when this process dies.
//
// A program that a signal ended exits with 128 plus the signal's number. The
// error is ctx's, a failure to start, or a failure to write the output.
func Run(ctx context.Context, c Command) (exitCode int, err error) {
	if err := ctx.Err(); err != nil {
		return -1, err
	}
	if len(c.Args) == 0 {
		return -1, errors.New("no program to run")
	}
	if err := reaper.start(); err != nil {
		return -1, err
	}
	// Linux sends the parent-death signal when the starting thread ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	cmd := exec.Command(c.Args[0], c.Args[1:]...) //nolint:noctx // wait ends the whole group
	cmd.Dir, cmd.Env, cmd.SysProcAttr = c.Dir, append([]string{}, c.Env...), ownSession()
	markChildren(cmd)
	start := c.Start
	if start == nil {
		start = (*exec.Cmd).Start
	}
	var pipes streams
	if err = pipes.connect(cmd, c); err == nil {
		err = start(cmd)
	}
	pipes.closeChildEnds()
	if err != nil {
		return -1, errors.Join(fmt.Errorf("start %s: %w", c.Args[0], err), pipes.finish())
	}
	reaper.watch(cmd.Process.Pid)
	defer reaper.forget(cmd.Process.Pid)

	err = wait(ctx, cmd, c.Stop)
	if writeErr := pipes.finish(); err == nil {
		err = writeErr
	}
	return exitStatus(cmd.ProcessState), err
}

// wait returns once the leader has ended and the rest of its group is killed.
func wait(ctx context.Context, cmd *exec.Cmd, stop Stop) error {
	group := -cmd.Process.Pid
	stopped := make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		defer close(stopped)
		defer killAll(detached(cmd.Process.Pid)) // found while they still have their parents
		terminate(group, stop)
	})
	_ = cmd.Wait() // the exit status says it all
	if cancel() {
		_ = syscall.Kill(group, syscall.SIGKILL)
		return nil
	}
	<-stopped
	return ctx.Err()
}

// terminate polls, because only a parent can wait for a process to end.
func terminate(group int, stop Stop) {
	_ = syscall.Kill(group, cmp.Or(stop.Signal, syscall.SIGTERM))
	for deadline := time.Now().Add(cmp.Or(stop.Grace, defaultGrace)); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if syscall.Kill(group, 0) != nil {
			return
		}
	}
	_ = syscall.Kill(group, syscall.SIGKILL)
}

func exitStatus(state *os.ProcessState) int {
	if state == nil {
		return -1
	}
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
