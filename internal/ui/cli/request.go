package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/control"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

// send delivers a request about a worker to the run that it applies to, and
// says what has been done and what follows.
func send(cmd *cobra.Command, repo *git.Repo, runID, worker string, request schedule.Request, done string) error {
	run, err := deliverTo(cmd, repo, runID, worker, request)
	if err != nil {
		return err
	}
	return say(cmd, "%s %s. %s", done, worker, whatFollows(run, worker))
}

// whatFollows says what comes after a request about a worker.
func whatFollows(run *store.Run, worker string) string {
	if t := run.Task(worker); t != nil && t.Landed() {
		return "It has landed."
	}
	if run.Standing() != schedule.StatusRunning {
		return "Go on with `" + report.RunCommand(run) + "`."
	}
	return "The run goes on."
}

// deliverTo is [deliver] for a request about a worker, which may be in any run.
func deliverTo(cmd *cobra.Command, repo *git.Repo, runID, worker string, request schedule.Request) (*store.Run, error) {
	run, err := control.ChooseWith(cmd.Context(), repo, runID, worker, grants(request))
	if err != nil {
		return nil, err
	}
	return run, control.Send(cmd.Context(), repo, run, request)
}

// deliver returns the run that a request applies to, once that has taken it.
func deliver(cmd *cobra.Command, repo *git.Repo, runID string, request schedule.Request) (*store.Run, error) {
	run, err := control.Choose(cmd.Context(), repo, runID, grants(request))
	if err != nil {
		return nil, err
	}
	return run, control.Send(cmd.Context(), repo, run, request)
}

func grants(request schedule.Request) func(*store.Run) bool {
	return func(run *store.Run) bool {
		_, err := run.Grant(request)
		return err == nil
	}
}

func newAnswerCommand() *cobra.Command {
	var id string
	return withRunFlag(&id, &cobra.Command{
		Use:     "answer ID TEXT",
		Short:   "Answer a worker's question",
		Long:    "Answer a worker's question. It starts again at no cost in attempts: at once in a live run, or else in the next.",
		Example: `  orch answer limiter "Limit by API key, not by address"`,
		Args:    cobra.MinimumNArgs(2),
		RunE: inRepo(func(cmd *cobra.Command, repo *git.Repo, args []string) error {
			return send(cmd, repo, id, args[0], schedule.Answer{Worker: args[0], Text: strings.Join(args[1:], " ")}, "Answered")
		}),
	})
}

func newApproveCommand() *cobra.Command {
	var id string
	return withRunFlag(&id, &cobra.Command{
		Use:     "approve [ID]",
		Short:   "Let a worker start, or let its reviewed work merge",
		Long:    "Let a worker with `approval: true` start, or let work that waits for your review merge. With no ID, it is the only worker that waits.",
		Example: "  orch approve\n  orch approve migrate",
		Args:    cobra.MaximumNArgs(1),
		RunE: inRepo(func(cmd *cobra.Command, repo *git.Repo, args []string) error {
			if len(args) == 0 {
				run, err := control.Choose(cmd.Context(), repo, id, func(run *store.Run) bool { return len(awaitingApproval(run)) > 0 })
				if err != nil {
					return err
				}
				id, args = run.ID, awaitingApproval(run)
				if len(args) == 0 {
					return errors.New("nothing waits for approval")
				} else if len(args) > 1 {
					return fmt.Errorf("%d workers wait for approval; name one: %s", len(args), text.List(args, 20))
				}
			}
			request := schedule.Approve{Worker: args[0]}
			run, err := control.ChooseWith(cmd.Context(), repo, id, request.Worker, grants(request))
			if err != nil {
				return err
			}
			if t := run.Task(request.Worker); t != nil && t.AwaitsVerdict() {
				if err := checkSeen(run, t); err != nil {
					return err
				}
				request.Tree = t.Result().Tree
			}
			return send(cmd, repo, run.ID, request.Worker, request, "Approved")
		}),
	})
}

func awaitingApproval(run *store.Run) []string {
	var ids []string
	for _, t := range run.Tasks {
		if t.Status == schedule.TaskBlocked && t.Reason == job.ReasonApproval && run.Status != schedule.StatusAborted {
			ids = append(ids, t.ID)
		}
	}
	return ids
}

func newAbortCommand() *cobra.Command {
	var id string
	return withRunFlag(&id, &cobra.Command{
		Use:     "abort [ID]",
		Short:   "Stop a run, or give up one of its workers",
		Long:    "Stop a run, or give up one worker so that the run goes on without it. What was written stays on the workers' branches.",
		Example: "  orch abort\n  orch abort limiter",
		Args:    cobra.MaximumNArgs(1),
		RunE: inRepo(func(cmd *cobra.Command, repo *git.Repo, args []string) error {
			request := schedule.Abort{Worker: cmp.Or(args...)}
			if request.Worker != "" {
				return send(cmd, repo, id, request.Worker, request, "Gave up")
			}
			run, err := deliver(cmd, repo, id, request)
			if err != nil {
				return err
			}
			if run.Status != schedule.StatusAborted {
				return fmt.Errorf("too late: run %s is %s", run.ID, run.Status)
			}
			return say(cmd, "Aborted run %s. Its work stays on its branches.", run.ID)
		}),
	})
}

func newOpenCommand() *cobra.Command {
	var id string
	return withRunFlag(&id, &cobra.Command{
		Use:     "open ID",
		Short:   "Print a worktree on a worker's branch, for you to fix its work",
		Long:    "Print a worktree on a worker's branch. What you commit there goes through the same gates when the run goes on.",
		Example: `  cd "$(orch open limiter)"`,
		Args:    cobra.ExactArgs(1),
		RunE: inRepo(func(cmd *cobra.Command, repo *git.Repo, args []string) error {
			run, err := control.ChooseWith(cmd.Context(), repo, id, args[0], grants(schedule.Open{Worker: args[0]}))
			if err != nil {
				return err
			}
			opened, err := control.Open(cmd.Context(), repo, run, args[0])
			if err != nil {
				return err
			}
			if opened.Merging {
				fmt.Fprintln(cmd.ErrOrStderr(), "The accepted work before it is being merged in; `git status` shows any conflicts.")
			}
			if run.Task(args[0]).Reason == job.ReasonScope {
				fmt.Fprintln(cmd.ErrOrStderr(), "Every commit is held to the scope, so take the stray files out with `git commit --amend`.")
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "Commit your fix to %s, then run `%s` in %s.\n", opened.Branch, report.RunCommand(run), run.Root)
			return say(cmd, "%s", opened.Dir)
		}),
	})
}
