package cli

import (
	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/planner/branches"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/internal/ui/worktrees"
)

func newWorktreesCommand() *cobra.Command {
	var target string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "worktrees",
		Short: "List your worktrees, and what stands between each and the target",
		Long: `List the repository's worktrees, whatever made them, but for orch's own pool. For each: how many commits
it is ahead of and behind the target, whether it has uncommitted files, whether its commits are in scope, and
where git would find a conflict with the target or with another worktree's commits.`,
		Example: "  orch worktrees\n  orch worktrees --target release --json",
		Args:    cobra.NoArgs,
		RunE: inRepo(func(cmd *cobra.Command, repo *git.Repo, _ []string) error {
			target, err := branches.DefaultTarget(cmd.Context(), repo, target)
			if err != nil {
				return err
			}
			all, err := worktrees.List(cmd.Context(), repo, target)
			if err != nil {
				return err
			}
			if asJSON {
				return text.WriteJSON(cmd.OutOrStdout(), all)
			}
			return say(cmd, "%s", worktrees.Table(all))
		}),
	}
	cmd.Flags().StringVar(&target, "target", "", "the `branch` to compare with (default: the configured target, or the default branch)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON list")
	return cmd
}
