package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/run/control"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/internal/ui/tui"
	"github.com/orch/orch/phases"
)

// viewDelay spares a run that ends at once the flash of a screen.
const viewDelay = 250 * time.Millisecond

// interactive reports whether a person is at the keys and the screen. A job in
// the background would be stopped for taking the terminal over.
func interactive(cmd *cobra.Command) bool {
	in, isFile := cmd.InOrStdin().(*os.File)
	if !isFile || os.Getenv("CI") != "" || !text.ScreenOf(cmd.OutOrStdout()).Terminal() || !text.ScreenOf(cmd.ErrOrStderr()).Terminal() {
		return false
	}
	foreground, err := unix.IoctlGetInt(int(in.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground == syscall.Getpgrp()
}

// underView is drive with the live view over it. Events reach onEvent only
// once the view has gone, as after Ctrl-C.
func underView(cmd *cobra.Command, drive driveFunc) driveFunc {
	return func(ctx context.Context, onEvent func(phases.Event)) (result phases.Result, err error) {
		var gone atomic.Bool
		started, done := make(chan string, 1), make(chan struct{})
		go func() {
			defer close(done)
			result, err = drive(ctx, func(event phases.Event) {
				select {
				case started <- event.RunID:
				default:
				}
				if gone.Load() {
					onEvent(event)
				}
			})
		}()
		viewErr := viewWhileDriving(cmd, started, done)
		gone.Store(true)
		if errors.Is(viewErr, tui.ErrInterrupted) {
			// In the view Ctrl-C was a key. As a signal, it also arms the second one.
			_ = syscall.Kill(os.Getpid(), syscall.SIGINT)
		} else if viewErr != nil && ctx.Err() == nil {
			fmt.Fprintln(cmd.ErrOrStderr(), "orch: going on without the live view:", viewErr)
		}
		<-done
		return result, err
	}
}

func viewWhileDriving(cmd *cobra.Command, started <-chan string, done <-chan struct{}) error {
	var id string
	select {
	case id = <-started:
	case <-done:
		return nil
	}
	select {
	case <-time.After(viewDelay):
	case <-done:
		return nil
	}
	repo, run, err := lookAt(cmd, id)
	if err != nil {
		return err
	}
	return view(cmd, repo, run, true)
}

func view(cmd *cobra.Command, repo *git.Repo, run *store.Run, driving bool) error {
	return tui.Watch(cmd.Context(), tui.Options{
		Repo: repo, Run: run, In: cmd.InOrStdin(), Out: cmd.OutOrStdout(), Driving: driving,
		Send: func(request schedule.Request) error {
			// The holder may be suspended, and the view takes no keys meanwhile.
			ctx, cancel := context.WithTimeout(cmd.Context(), 10*time.Second)
			defer cancel()
			err := control.Send(ctx, repo, run, request)
			if errors.Is(err, context.DeadlineExceeded) {
				return nil // it waits in the inbox
			}
			return err
		},
	})
}

// watch follows a run that another process drives, until that one lets it go.
func watch(cmd *cobra.Command, repo *git.Repo, run *store.Run, plain bool) error {
	if !plain && !isVerbose(cmd) && interactive(cmd) && (run.Live || run.Status == schedule.StatusWaiting) {
		err := view(cmd, repo, run, false)
		if errors.Is(err, tui.ErrInterrupted) {
			return exitStatus(128 + syscall.SIGINT)
		}
		return errors.Join(err, cmd.Context().Err())
	}
	return run.Follow(cmd.Context(), func(event schedule.Event) {
		if line := report.EventLine(run.State, event); line != "" {
			fmt.Fprintln(cmd.ErrOrStderr(), line)
		}
	}, func() bool { return false })
}
