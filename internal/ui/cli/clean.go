package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/run/control"
	"github.com/orch/orch/internal/text"
)

func newCleanCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:     "clean",
		Short:   "Delete unused worktrees, and what landed work has left behind",
		Long:    "Delete unused worktrees, and what landed work has left behind: its branches, refs and logs.\nWhatever holds unlanded work is named and kept.",
		Example: "  orch clean",
		Args:    cobra.NoArgs,
		RunE: inRepo(func(cmd *cobra.Command, repo *git.Repo, _ []string) error {
			cleaned, err := control.Clean(cmd.Context(), repo, force)
			if err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			fmt.Fprintf(out, "Removed %s and %s; freed %s.\n",
				text.Count(cleaned.Worktrees, "worktree"), text.Count(cleaned.Refs, "ref"), text.Bytes(cleaned.Freed))
			for _, kept := range cleaned.Kept {
				fmt.Fprintln(out, "Kept", text.Line(kept))
			}
			if len(cleaned.Kept) > 0 && !force {
				fmt.Fprintln(out, "`orch clean --force` removes unlanded work too.")
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, "also remove work that has not landed")
	return cmd
}
