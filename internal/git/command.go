// Package git is orch's only way to the git binary.
//
// Its verbs are the methods of [Repo]. They take full ref names or object ids
// and read NUL-separated output, so neither the user's configuration nor an odd
// file name changes an answer. The error of each says what it was doing.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/text"
)

// Error is a git command that ran and failed.
type Error struct {
	Subcommand string
	ExitCode   int
	Stderr     string
}

func (e *Error) Error() string {
	if e.Stderr == "" {
		return fmt.Sprintf("git %s: exit status %d", e.Subcommand, e.ExitCode)
	}
	return fmt.Sprintf("git %s: %s", e.Subcommand, e.Stderr)
}

// Exited reports whether err is git exiting with the given code.
func Exited(err error, code int) bool {
	gitErr, ok := errors.AsType[*Error](err)
	return ok && gitErr.ExitCode == code
}

// Command is one invocation of git, built by chaining and run once.
type Command struct {
	repo    *Repo
	purpose string // a short verb phrase, which starts the command's error
	args    []string
	stdin   io.Reader
}

// command prepares a command from groups of arguments, the first of which
// starts with the subcommand.
func (r *Repo) command(purpose string, args ...[]string) *Command {
	return &Command{repo: r, purpose: purpose, args: slices.Concat(args...)}
}

// words is a group of arguments.
func words(args ...string) []string { return args }

// when is a group of arguments that is empty unless wanted.
func when(wanted bool, args ...string) []string {
	if wanted {
		return args
	}
	return nil
}

// each is a group with one argument for each value.
func each(flag string, values []string) []string {
	return text.Each(values, func(value string) string { return flag + value })
}

// Stdin feeds the command from r.
func (c *Command) Stdin(r io.Reader) *Command {
	c.stdin = r
	return c
}

// feed gives the command items as its input, each followed by end.
func (c *Command) feed(items []string, end string) *Command {
	if len(items) == 0 {
		return c
	}
	return c.Stdin(strings.NewReader(strings.Join(items, end) + end))
}

// Run runs the command and discards its output.
func (c *Command) Run(ctx context.Context) error { return c.Stream(ctx, nil) }

// Output returns what the command printed, also when it failed.
func (c *Command) Output(ctx context.Context) ([]byte, error) {
	var out bytes.Buffer
	err := c.Stream(ctx, &out)
	return out.Bytes(), err
}

// Line returns the output without its final newline.
func (c *Command) Line(ctx context.Context) (string, error) {
	out, err := c.Output(ctx)
	return strings.TrimSuffix(string(out), "\n"), err
}

// Fields returns the NUL-terminated fields of a command run with -z.
func (c *Command) Fields(ctx context.Context) ([]string, error) {
	return c.split(ctx, "\x00")
}

func (c *Command) lines(ctx context.Context) ([]string, error) { return c.split(ctx, "\n") }

func (c *Command) split(ctx context.Context, end string) ([]string, error) {
	out, err := c.Output(ctx)
	if len(out) == 0 {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(string(out), end), end), err
}

// test runs a command that says no by exiting with 1.
func (c *Command) test(ctx context.Context) (bool, error) {
	err := c.Run(ctx)
	return err == nil, unlessNo(err)
}

// unlessNo drops the error of a command that only said no, or found nothing.
func unlessNo(err error) error {
	if Exited(err, 1) {
		return nil
	}
	return err
}

// Stream runs the command and copies its output to w.
func (c *Command) Stream(ctx context.Context, w io.Writer) error {
	defer c.trace(time.Now())
	var stderr bytes.Buffer
	ctx, cmd := c.build(ctx)
	cmd.Stdout, cmd.Stderr = w, &stderr
	if _, isFile := w.(*os.File); isFile || w == nil {
		return c.explain(ctx, cmd.Run(), &stderr)
	}
	// A pipe of os/exec's would be cut short at WaitDelay, if w is slow.
	pipe, finish, err := proc.Pipe(w)
	if err != nil {
		return c.explain(ctx, err, &stderr)
	}
	cmd.Stdout = pipe
	err = c.explain(ctx, cmd.Run(), &stderr)
	_ = pipe.Close()
	return cmp.Or(err, finish())
}

// build also returns the context that governs the command.
func (c *Command) build(ctx context.Context) (context.Context, *exec.Cmd) {
	r := c.repo
	if r.sheltered {
		ctx = context.WithoutCancel(ctx)
	}
	// Housekeeping that git starts by itself races with other worktrees.
	var args []string
	for _, pair := range append(words("gc.auto=0", "maintenance.auto=false"), r.config...) {
		args = append(args, "-c", pair)
	}
	cmd := exec.CommandContext(ctx, "git", append(args, c.args...)...)
	cmd.Dir, cmd.Env, cmd.Stdin = r.dir, r.env, c.stdin
	cmd.SysProcAttr, cmd.ExtraFiles = &syscall.SysProcAttr{Setsid: r.sheltered}, r.locks
	// On SIGTERM git removes its lock files; on the default SIGKILL it cannot.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	return ctx, cmd
}

func (c *Command) explain(ctx context.Context, err error, stderr *bytes.Buffer) error {
	// A hook may leave a daemon that holds git's stderr open after git succeeded.
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	exit, ran := errors.AsType[*exec.ExitError](err)
	if ran {
		awaitSharedSignal(ctx, exit)
	}
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return errors.New("git is not on PATH: install git 2.39 or newer")
	case ran && ctx.Err() == nil:
		err = &Error{Subcommand: c.args[0], ExitCode: exit.ExitCode(), Stderr: strings.TrimSpace(stderr.String())}
	default:
		err = fmt.Errorf("git %s: %w", c.args[0], cmp.Or(ctx.Err(), err))
	}
	if c.purpose == "" {
		return err
	}
	return fmt.Errorf("%s: %w", c.purpose, err)
}

// awaitSharedSignal gives ctx time to end if git died of a signal that a whole
// process group gets, such as Ctrl-C. Git can be quicker to die of it than this
// process is to notice.
func awaitSharedSignal(ctx context.Context, exit *exec.ExitError) {
	status, _ := exit.Sys().(syscall.WaitStatus)
	if ctx.Done() != nil && slices.Contains([]syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP}, status.Signal()) {
		select {
		case <-ctx.Done():
		case <-time.After(2 * time.Second):
		}
	}
}

// Tracer is told of each git command once it has ended, from any goroutine.
type Tracer func(dir string, args []string, took time.Duration)

var tracer atomic.Pointer[Tracer]

// Trace has all of this process's git commands reported to t.
func Trace(t Tracer) { tracer.Store(&t) }

func (c *Command) trace(began time.Time) {
	if t := tracer.Load(); t != nil {
		(*t)(c.repo.dir, c.args, time.Since(began))
	}
}
