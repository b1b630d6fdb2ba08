package cli

import (
	"cmp"
	"fmt"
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

func newStatusCommand() *cobra.Command {
	var id string
	var asJSON, watching bool
	cmd := &cobra.Command{
		Use:     "status [RUN]",
		Short:   "Show how a run stands, and what to do next",
		Example: "  orch status\n  orch status --watch\n  orch status --json",
		Args:    cobra.MaximumNArgs(1),
		RunE: inRepo(func(cmd *cobra.Command, repo *git.Repo, args []string) error {
			id := cmp.Or(append(args, id)...)
			run, err := follow(cmd, repo, id, func(*store.Run) bool { return true })
			if err == nil && watching {
				err = watch(cmd, repo, run, asJSON)
			}
			if err != nil {
				return err
			}
			if err := run.Observe(cmd.Context(), repo); err != nil {
				return err
			}
			if asJSON {
				return text.WriteJSON(cmd.OutOrStdout(), report.NewStatus(run))
			}
			if err := summarize(cmd, cmd.OutOrStdout(), repo, run); err != nil {
				return err
			}
			if id != "" {
				return nil
			}
			return showOtherTasks(cmd, repo, run)
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	cmd.Flags().BoolVarP(&watching, "watch", "w", false, "follow the run until it stops")
	return withRunFlag(&id, cmd)
}

// showOtherTasks lists the tasks of `orch run` that are neither done nor given up, but for those of shown.
func showOtherTasks(cmd *cobra.Command, repo *git.Repo, shown *store.Run) error {
	open, err := control.OpenTasks(cmd.Context(), repo)
	if err != nil {
		return err
	}
	return report.OtherTasks(cmd.OutOrStdout(), slices.DeleteFunc(open, func(run *store.Run) bool { return run.ID == shown.ID }))
}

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
				return text.WriteJSON(cmd.OutOrStdout(), text.Each(all, report.NewStatus))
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
			run.UpdatedAt.Local().Format("2006-01-02 15:04"), text.Join(": ", run.Invoked.Task, text.Clip(text.FirstLine(run.Plan.Goal), 50)),
		})
	}
	return strings.Join(text.Columns(rows), "\n")
}

func newLogCommand() *cobra.Command {
	var id string
	var following bool
	cmd := &cobra.Command{
		Use:     "log ID",
		Short:   "Print what a worker and its checks wrote",
		Long:    "Print what a worker and its checks wrote, attempt by attempt. The ID `validate` is the validate commands, and `review` the final review.",
		Example: "  orch log limiter -f\n  orch log validate",
		Args:    cobra.ExactArgs(1),
		RunE: inRepo(func(cmd *cobra.Command, repo *git.Repo, args []string) error {
			run, err := follow(cmd, repo, id, func(run *store.Run) bool {
				return run.Task(args[0]) != nil || args[0] == "validate" || args[0] == "review"
			})
			if err != nil {
				return err
			}
			return report.Log(cmd.Context(), cmd.OutOrStdout(), run, args[0], following)
		}),
	}
	cmd.Flags().BoolVarP(&following, "follow", "f", false, "keep printing until the worker has finished")
	return withRunFlag(&id, cmd)
}

func newReportCommand() *cobra.Command {
	var id string
	return withRunFlag(&id, &cobra.Command{
		Use:     "report [RUN]",
		Short:   "Write a run's reports again from its journal, and print the merge report",
		Example: "  orch report | less",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := observe(cmd, cmp.Or(append(args, id)...))
			if err != nil {
				return err
			}
			if err := report.Write(run); err != nil {
				return err
			}
			mergeReport, err := report.MergeReport(run)
			if err != nil {
				return err
			}
			fmt.Fprintln(cmd.ErrOrStderr(), "Wrote", run.ReportDir())
			_, err = fmt.Fprint(cmd.OutOrStdout(), mergeReport)
			return err
		},
	})
}
