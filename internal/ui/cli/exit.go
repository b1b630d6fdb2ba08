package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// exitStatus ends a command that has already said what happened.
type exitStatus int

const (
	exitRefused  exitStatus = 1 // a gate said no
	exitUsage    exitStatus = 2 // bad usage, plan or environment
	exitDegraded exitStatus = 3 // done for the accepted part
	exitWaiting  exitStatus = 4 // waiting for a person
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// statusError is an error that exits with another code than exitUsage.
type statusError struct {
	error
	status exitStatus
}

func withStatus(status exitStatus, err error) error { return statusError{err, status} }

func (e statusError) Unwrap() error { return e.status }

// signalled is the cause of a context that a signal ended.
type signalled struct{ signal syscall.Signal }

func (s signalled) Error() string { return s.signal.String() }

// exitCode is the one place where errors become exit codes.
func exitCode(ctx context.Context, err error, stderr io.Writer) int {
	if err == nil {
		return 0
	}
	if explained, ok := errors.AsType[statusError](err); ok {
		fmt.Fprintln(stderr, "orch:", explained)
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if cause, ok := errors.AsType[signalled](context.Cause(ctx)); ok {
		return 128 + int(cause.signal)
	}
	fmt.Fprintln(stderr, "orch:", err)
	return int(exitUsage)
}

// interruptible returns a context that the first signal ends. A second signal
// ends the process, which the next run treats as a crash.
func interruptible() (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		defer signal.Stop(signals)
		select {
		case received := <-signals:
			number, _ := received.(syscall.Signal)
			cancel(signalled{number})
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nSee `%s --help`", err, cmd.CommandPath())
}

// group makes cmd a parent of subcommands. By itself, cobra answers a mistyped
// subcommand with help and exit 0.
func group(cmd *cobra.Command, subcommands ...*cobra.Command) *cobra.Command {
	cmd.AddCommand(subcommands...)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		return usageError(cmd, fmt.Errorf("unknown command %q for %q", args[0], cmd.CommandPath()))
	}
	return cmd
}
