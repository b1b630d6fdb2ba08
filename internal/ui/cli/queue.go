package cli

import (
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/run/control"
	"github.com/orch/orch/internal/run/queue"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

func newQueueCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "queue",
		Short: "Show what waits to land, what is being checked, and what was refused",
		Long: `Show the queue of each target. Every orch merge, and every run that is ready to land, waits
there, and shares its checks with the others.`,
		Example: "  orch queue\n  orch queue --json",
		Args:    cobra.NoArgs,
		RunE: inRepo(func(cmd *cobra.Command, repo *git.Repo, _ []string) error {
			status, err := queue.Read(store.Of(repo))
			if err != nil {
				return err
			}
			if asJSON {
				return text.WriteJSON(cmd.OutOrStdout(), status)
			}
			return say(cmd, "%s", queueTables(status))
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	cmd.AddCommand(newQueueFirstCommand(), newQueueWithdrawCommand())
	return cmd
}

func queueTables(status queue.Status) string {
	lines := []string{"Nothing waits."}
	if len(status.Entries) > 0 {
		rows := [][]string{{"TARGET", "PLACE", "RUN", "STATE", "WORK"}}
		for _, e := range status.Entries {
			rows = append(rows, []string{text.Line(e.Target), strconv.Itoa(e.Place), e.Run, string(e.State), text.Line(text.List(e.Work, 5))})
		}
		lines = text.Columns(rows)
	}
	if len(status.Ejected) > 0 {
		rows := [][]string{{"REFUSED", "RUN", "REASON", "DETAIL"}}
		for _, e := range status.Ejected {
			rows = append(rows, []string{text.Line(e.Work), e.Run, string(e.Reason), text.Clip(text.Line(text.FirstLine(e.Detail)), 120)})
		}
		lines = append(append(lines, ""), text.Columns(rows)...)
	}
	return strings.Join(lines, "\n")
}

func newQueueFirstCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "first BRANCH|RUN",
		Short:   "Put an entry at the front of its queue",
		Long:    "Put an entry at the front of its queue. A run that is being checked alone finishes first; a batch starts over.",
		Example: "  orch queue first hotfix",
		Args:    cobra.ExactArgs(1),
		RunE: inRepo(func(cmd *cobra.Command, repo *git.Repo, args []string) error {
			entry, err := control.FindEntry(store.Of(repo), args[0])
			if err != nil {
				return err
			}
			place, err := control.PutFirst(cmd.Context(), store.Of(repo), entry)
			if err != nil {
				return err
			}
			return say(cmd, "Run %s is now number %d in the queue for %s.", entry.Run, place, text.Line(entry.Target))
		}),
	}
}

func newQueueWithdrawCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "withdraw BRANCH|RUN",
		Short:   "Take an entry out of its queue",
		Long:    "Take an entry out of its queue, and abort its run. Its caller exits 1, and its work stays on its branches.",
		Example: "  orch queue withdraw claude/login",
		Args:    cobra.ExactArgs(1),
		RunE: inRepo(func(cmd *cobra.Command, repo *git.Repo, args []string) error {
			entry, err := control.FindEntry(store.Of(repo), args[0])
			if err != nil {
				return err
			}
			if err := control.Withdraw(cmd.Context(), repo, entry); err != nil {
				return err
			}
			return say(cmd, "Withdrew run %s, with %s. Its work stays on its branches.", entry.Run, text.Line(text.List(entry.Work, 5)))
		}),
	}
}
