package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

func newRunsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "runs",
		Short:   "List the repository's runs, the latest first",
		Example: "  orch runs",
		Args:    cobra.NoArgs,
		RunE: inRepo(func(cmd *cobra.Command, repo *git.Repo, _ []string) error {
			all, err := store.Of(repo).All()
			if err != nil {
				return err
			}
			for _, run := range all {
				if err := run.Observe(cmd.Context(), repo); err != nil {
					return err
				}
			}
			if asJSON {
				statuses := []report.Status{}
				for _, run := range all {
					statuses = append(statuses, report.NewStatus(run))
				}
				return text.WriteJSON(cmd.OutOrStdout(), statuses)
			}
			return say(cmd, "%s", runTable(all))
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON list of what orch status --json prints")
	return cmd
}

func runTable(all []*store.Run) string {
	if len(all) == 0 {
		return store.ErrNone.Error()
	}
	rows := [][]string{{"RUN", "STATUS", "PASSED", "TARGET", "UPDATED", "GOAL"}}
	for _, run := range all {
		passed := 0
		for _, t := range run.Tasks {
			if t.Status == schedule.TaskPassed {
				passed++
			}
		}
		rows = append(rows, []string{
			run.ID, report.StatusWord(run), fmt.Sprintf("%d/%d", passed, len(run.Tasks)), text.Line(run.Plan.Target),
			run.UpdatedAt.Local().Format("2006-01-02 15:04"), text.Clip(text.FirstLine(run.Plan.Goal), 50),
		})
	}
	return strings.Join(text.Columns(rows), "\n")
}
