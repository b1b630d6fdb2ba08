package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/run/control"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

func newPickCommand() *cobra.Command {
	var id string
	return withRunFlag(&id, &cobra.Command{
		Use:   "pick ID",
		Short: "Choose one of the candidates for a task",
		Long: `Choose the candidate whose work is to merge; "orch review TASK" compares them. ID is the
candidate's id or, where that is clear, the part after the task's, such as its agent.

The others are set aside: any that still run are stopped, and all keep their work on their branches,
which "orch clean" leaves unless it is forced. You can pick again until the work has landed, also
over an agent's pick. Workers that built on the earlier pick are moved onto the new one.
If the candidate waits for your review, picking it approves it.`,
		Example: "  orch review limiter && orch pick limiter-codex\n  orch pick codex",
		Args:    cobra.ExactArgs(1),
		RunE: inRepo(func(cmd *cobra.Command, repo *git.Repo, args []string) error {
			if err := control.CheckNotWorker(repo, "pick a candidate"); err != nil {
				return err
			}
			run, err := chooseForPick(cmd, repo, id, args[0])
			if err != nil {
				return err
			}
			request := schedule.Pick{Worker: candidateCalled(run, args[0])}
			if _, err := run.Grant(request); err != nil {
				return err
			}
			t := run.Task(request.Worker)
			if err := checkSeen(run, t); err != nil {
				return err
			}
			request.Tree = t.Result().Tree
			if err := control.Send(cmd.Context(), repo, run, request); err != nil {
				return err
			}
			steps := report.StepLines(text.ScreenOf(cmd.OutOrStdout()), report.NextSteps(run))
			return say(cmd, "Picked %s. The others stay on their branches.\n\n  %s", t.ID, strings.Join(steps, "\n  "))
		}),
	})
}

// chooseForPick prefers a run that waits for this pick to those whose pick it could change.
func chooseForPick(cmd *cobra.Command, repo *git.Repo, id, name string) (*store.Run, error) {
	applies := func(run *store.Run) bool {
		return run.Status != schedule.StatusAborted && grants(schedule.Pick{Worker: candidateCalled(run, name)})(run)
	}
	waits := func(run *store.Run) bool {
		return applies(run) && run.Task(candidateCalled(run, name)).Group.Chosen == nil
	}
	run, err := control.Choose(cmd.Context(), repo, id, waits)
	if err != nil {
		return nil, err
	}
	if waits(run) {
		return run, nil
	}
	return control.Choose(cmd.Context(), repo, id, applies)
}

// candidateCalled returns the id of the only candidate of which name is the short name, or else name.
func candidateCalled(run *store.Run, name string) string {
	called := slices.DeleteFunc(slices.Clone(run.AllTasks), func(t *schedule.Task) bool {
		return t.Group == nil || schedule.ShortName(t.Group.ID, t.ID) != name
	})
	if len(called) != 1 || run.HasHad(name) {
		return name
	}
	return called[0].ID
}
