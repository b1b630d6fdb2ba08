package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/planner/task"
	"github.com/orch/orch/internal/run/control"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/scope"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/phases"
)

func newAllowCommand() *cobra.Command {
	var id string
	var output runOutput
	cmd := &cobra.Command{
		Use:   "allow ID PATH...",
		Short: "Widen a worker's scope, and check its saved work again",
		Long: `Let a worker write more paths, given as patterns from the repository's root. Work that was
refused for its scope is checked again as it is, without being redone, and stops short of landing.
An agent that is at work, or has passed within the narrower scope, is told and goes on from its files.
The wider scope holds for the rest of the run, and its summary says so. Forbidden paths stay forbidden.`,
		Example: "  orch allow limiter go.mod go.sum",
		Args:    cobra.MinimumNArgs(2),
		RunE: inRepo(func(cmd *cobra.Command, repo *git.Repo, args []string) error {
			return allow(cmd, repo, id, schedule.Allow{Worker: args[0], Patterns: args[1:]}, &output)
		}),
	}
	output.addFlags(cmd)
	return withRunFlag(&id, cmd)
}

func allow(cmd *cobra.Command, repo *git.Repo, runID string, request schedule.Allow, output *runOutput) error {
	if err := control.CheckNotWorker(repo, "widen a scope"); err != nil {
		return err
	}
	for _, pattern := range request.Patterns {
		if err := scope.Check(pattern, repo.Top); err != nil {
			return err
		}
	}
	run, err := deliverTo(cmd, repo, runID, request.Worker, request)
	if err != nil {
		return err
	}
	done := fmt.Sprintf("%s may now write %s.", request.Worker, text.Paths(request.Patterns, 5))
	switch t := run.Task(request.Worker); {
	case report.Asks(t):
		return output.showAsIs(cmd, run, done+" It still waits for an answer: `orch answer "+text.Word(t.ID)+" TEXT`.")
	case run.Standing() == schedule.StatusRunning, t.Current().Stage != schedule.StageCommitted:
		return output.showAsIs(cmd, run, done+" "+whatFollows(run, request.Worker))
	}
	fmt.Fprintln(cmd.ErrOrStderr(), done)
	return output.show(cmd, func(ctx context.Context, onEvent func(phases.Event)) (phases.Result, error) {
		return task.Continue(ctx, repo, run, onEvent)
	})
}
