package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/run/control"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
)

func newTellCommand() *cobra.Command {
	var id string
	var all bool
	cmd := &cobra.Command{
		Use:   "tell ID TEXT",
		Short: "Say something to a worker's agent, while it works or after",
		Long: `Say something to a worker's agent, at no cost in attempts. One that is at work gets it in its next
model request or, if its program cannot be steered, is stopped and briefed again with its files kept.
One that has yet to start gets it in its brief. One that has finished or failed goes on from its files,
so work that was done without the message does not land. Later attempts and the reviewers see it too.
orch status says whether it has been delivered.

With --all there is no ID: the message goes to every agent whose work has not landed, in every live run.`,
		Example: "  orch tell limiter \"no globals\"\n  orch tell --all \"the API is frozen: do not change its signatures\"",
		RunE: inRepo(func(cmd *cobra.Command, repo *git.Repo, args []string) error {
			if err := control.CheckNotWorker(repo, "tell a worker something"); err != nil {
				return err
			}
			request := schedule.Tell{All: all}
			if !all && len(args) > 0 {
				request.Worker, args = args[0], args[1:]
			}
			if len(args) == 0 {
				return usageError(cmd, errors.New(`name a worker and a message, as in: orch tell limiter "no globals"; or use --all with a message`))
			}
			request.Text = strings.Join(args, " ")
			runs, err := runsToTell(cmd, repo, id, request)
			for _, run := range runs {
				err = errors.Join(err, tell(cmd, repo, run, request))
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "tell every agent whose work has not landed")
	return withRunFlag(&id, cmd)
}

func runsToTell(cmd *cobra.Command, repo *git.Repo, id string, request schedule.Tell) ([]*store.Run, error) {
	if request.All && id == "" {
		all, err := store.Of(repo).All()
		live := slices.DeleteFunc(all, func(run *store.Run) bool { return !run.Live || !grants(request)(run) })
		if err != nil {
			return nil, err
		} else if len(live) > 0 {
			return live, nil
		}
	}
	run, err := chooseToTell(cmd, repo, id, request)
	if err != nil {
		return nil, err
	}
	return []*store.Run{run}, nil
}

func chooseToTell(cmd *cobra.Command, repo *git.Repo, id string, request schedule.Tell) (*store.Run, error) {
	if request.All {
		return control.Choose(cmd.Context(), repo, id, grants(request))
	}
	return control.ChooseWith(cmd.Context(), repo, id, request.Worker, grants(request))
}

// tell sends a message to run, and says when each worker gets it.
func tell(cmd *cobra.Command, repo *git.Repo, run *store.Run, request schedule.Tell) error {
	listeners, err := request.Listeners(run.State)
	if err != nil {
		return err
	}
	if err := control.Send(cmd.Context(), repo, run, request); err != nil {
		return err
	}
	var lines []string
	for _, t := range listeners {
		lines = append(lines, "Told "+t.ID+". "+report.WhenHeard(run, t))
	}
	if run.Standing() != schedule.StatusRunning {
		lines = append(lines, "Go on with `"+report.RunCommand(run)+"`.")
	}
	return say(cmd, "%s", strings.Join(lines, "\n"))
}
