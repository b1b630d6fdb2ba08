package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job/local"
	"github.com/orch/orch/internal/run/control"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/phases"
)

func newAttachCommand() *cobra.Command {
	var id string
	var shell bool
	cmd := &cobra.Command{
		Use:   "attach ID",
		Short: "Take a worker over, in its agent's own program",
		Long: `Take a worker over, whether it is running, has finished or has failed. orch stops it, and starts its
agent's own interactive program, with its conversation, in a worktree that has its files. A worker with
no such program gives you your shell there. Neither runs in the sandbox.

When you leave, what is there becomes one commit and goes through the gates, and the run goes on, here
if no other terminal drives it. If you have changed nothing, the worker goes on as it was. If the
terminal is closed or orch is killed, your files are kept and the worker waits: attach to it again.`,
		Example: "  orch attach limiter",
		Args:    cobra.ExactArgs(1),
		RunE: inRepo(func(cmd *cobra.Command, repo *git.Repo, args []string) error {
			if err := control.CheckNotWorker(repo, "attach to a worker"); err != nil {
				return err
			}
			run, err := control.ChooseWith(cmd.Context(), repo, id, args[0], grants(schedule.Attach{Worker: args[0]}))
			if err != nil {
				return err
			}
			return attach(cmd, repo, run, args[0], shell)
		}),
	}
	cmd.Flags().BoolVar(&shell, "shell", false, "start your shell there, and not the agent")
	return withRunFlag(&id, cmd)
}

func attach(cmd *cobra.Command, repo *git.Repo, run *store.Run, worker string, shell bool) error {
	commit, err := control.Attach(cmd.Context(), repo, run, control.AttachOptions{
		Worker: worker, Shell: shell, Log: cmd.ErrOrStderr(),
		Run: func(ctx context.Context, program local.Program) error { return handTerminal(ctx, cmd, worker, program) },
	})
	if err != nil {
		return err
	}
	left := "You changed nothing of " + worker + "."
	if commit != "" {
		left = "Committed " + text.ShortID(commit) + " for " + worker + "; it goes through the gates."
	}
	stillFailed := commit == "" && run.Task(worker).Status == schedule.TaskFailed
	switch standing := run.Standing(); {
	case standing == schedule.StatusRunning:
		return say(cmd, "%s The run goes on.", left)
	case standing == schedule.StatusAborted, stillFailed && standing != schedule.StatusWaiting:
		return say(cmd, "%s Go on with `%s`.", left, report.RunCommand(run))
	}
	fmt.Fprintln(cmd.ErrOrStderr(), left)
	// Ctrl-C has been the program's, and is orch's again.
	ctx, stop := interruptible()
	defer stop()
	cmd.SetContext(ctx)
	err = new(runOutput).show(cmd, func(ctx context.Context, onEvent func(phases.Event)) (phases.Result, error) {
		return phases.Continue(ctx, phases.ContinueOptions{RunID: run.ID, MayLand: true, OnEvent: onEvent})
	})
	return exitStatus(exitCode(ctx, err, cmd.ErrOrStderr()))
}

// handTerminal runs a program for the person, and fails unless they have left it themselves.
func handTerminal(ctx context.Context, cmd *cobra.Command, worker string, program local.Program) error {
	what := "its agent"
	if program.Shell {
		what = "your shell"
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Attached to %s, with %s in %s.\nWhen you leave, what is there is committed and goes through the gates.\n", worker, what, text.Path(program.Dir))

	child := exec.CommandContext(ctx, program.Args[0], program.Args[1:]...)
	child.Dir, child.Env = program.Dir, program.Env
	child.Stdin, child.Stdout, child.Stderr = cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()
	child.Cancel, child.WaitDelay = func() error { return child.Process.Signal(syscall.SIGHUP) }, 5*time.Second
	hadTerminal := term.IsTerminal(os.Stdin.Fd())
	if err := child.Start(); err != nil {
		return err
	}
	signal.Ignore(syscall.SIGINT, syscall.SIGQUIT) // only now, or the program would inherit that
	err := child.Wait()
	status, _ := child.ProcessState.Sys().(syscall.WaitStatus)
	switch {
	case hadTerminal && !term.IsTerminal(os.Stdin.Fd()): // the program may learn of it before orch does
		return errors.New("the terminal was closed")
	case status.Signaled():
		return fmt.Errorf("%s was ended: %s", program.Args[0], status.Signal())
	case err != nil && !program.Shell: // a shell exits as its last command did
		return fmt.Errorf("%s failed (%w); with --shell you get your shell instead", program.Args[0], err)
	}
	return ctx.Err()
}
