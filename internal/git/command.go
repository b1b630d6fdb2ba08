// Package git is orch's only way to the git binary.
//
// Callers pass full ref names or object ids and ask for NUL-separated output,
// so neither the user's configuration nor an odd file name changes an answer.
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
	"syscall"
	"time"

	"github.com/orch/orch/internal/proc"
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
	dir    string
	env    []string
	config []string
	args   []string
	stdin  io.Reader
}

// Env adds KEY=VALUE pairs to the command's environment.
func (c *Command) Env(pairs ...string) *Command {
	c.env = slices.Concat(c.env, pairs)
	return c
}

// Config sets key=value pairs for this command alone.
func (c *Command) Config(pairs ...string) *Command {
	for _, pair := range pairs {
		c.config = append(c.config, "-c", pair)
	}
	return c
}

// Stdin feeds the command from r.
func (c *Command) Stdin(r io.Reader) *Command {
	c.stdin = r
	return c
}

// Run runs the command and discards its output.
func (c *Command) Run(ctx context.Context) error {
	return c.Stream(ctx, nil)
}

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
	out, err := c.Output(ctx)
	if len(out) == 0 {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"), err
}

// Stream runs the command and copies its output to w.
func (c *Command) Stream(ctx context.Context, w io.Writer) error {
	var stderr bytes.Buffer
	cmd := c.build(ctx)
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

func (c *Command) build(ctx context.Context) *exec.Cmd {
	// Housekeeping that git starts by itself races with other worktrees.
	quiet := []string{"-c", "gc.auto=0", "-c", "maintenance.auto=false"}
	cmd := exec.CommandContext(ctx, "git", slices.Concat(quiet, c.config, c.args)...)
	cmd.Dir, cmd.Env, cmd.Stdin = c.dir, c.env, c.stdin
	// On SIGTERM git removes its lock files; on the default SIGKILL it cannot.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

func (c *Command) explain(ctx context.Context, err error, stderr *bytes.Buffer) error {
	// A hook may leave a daemon that holds git's stderr open after git succeeded.
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	awaitSharedSignal(ctx, err)
	if ctx.Err() != nil {
		return fmt.Errorf("git %s: %w", c.args[0], ctx.Err())
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return &Error{Subcommand: c.args[0], ExitCode: exit.ExitCode(), Stderr: strings.TrimSpace(stderr.String())}
	}
	if errors.Is(err, exec.ErrNotFound) {
		return errors.New("git is not on PATH: install git 2.39 or newer")
	}
	return fmt.Errorf("git %s: %w", c.args[0], err)
}

// awaitSharedSignal gives ctx time to end if git died of a signal that a whole
// process group gets, such as Ctrl-C. Git can be quicker to die of it than this
// process is to notice.
func awaitSharedSignal(ctx context.Context, err error) {
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return
	}
	status, _ := exit.Sys().(syscall.WaitStatus)
	if ctx.Done() != nil && slices.Contains([]syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP}, status.Signal()) {
		select {
		case <-ctx.Done():
		case <-time.After(2 * time.Second):
		}
	}
}
