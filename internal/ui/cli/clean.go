package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/run/control"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

func newCleanCommand() *cobra.Command {
	var id string
	var force bool
	cmd := &cobra.Command{
		Use:   "clean [RUN]",
		Short: "Delete unused worktrees, and what landed work has left behind",
		Long: `Delete unused worktrees, and what landed work has left behind: its branches, refs and logs.
Whatever holds work that has not landed is named and kept, such as an earlier attempt with a version
of a file that never landed. "orch undo" still works afterwards.

With RUN, only that run is cleaned, and the worktrees that runs share stay. A task's id stands for its
whole run.

--force also removes unlanded work, and the worktrees of "orch open". It leaves live runs, the
branches that you gave to orch, and your own worktrees with their branches.`,
		Example: "  orch clean\n  orch clean --force 3fa9",
		Args:    cobra.MaximumNArgs(1),
		RunE: inRepo(func(cmd *cobra.Command, repo *git.Repo, args []string) error {
			if len(args) > 0 && id != "" {
				return usageError(cmd, fmt.Errorf("name one run: %s or %s", args[0], id))
			}
			named := cmp.Or(cmp.Or(args...), id)
			if named == "" && (len(args) > 0 || cmd.Flags().Changed("run")) {
				return usageError(cmd, errors.New("the run's name is empty; leave it out to clean every run"))
			}
			cleaned, runID, err := clean(cmd.Context(), repo, named, force)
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
				fmt.Fprintf(out, "`orch clean --force%s` removes unlanded work too.\n", text.Flag("--run", runID))
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, "also remove work that has not landed")
	return withRunFlag(&id, cmd)
}

// clean cleans the named run, or else everything. It also returns the run's id,
// because a name such as "latest" may mean another run by the next command.
func clean(ctx context.Context, repo *git.Repo, name string, force bool) (cleaned control.Cleaned, runID string, err error) {
	if name == "" {
		cleaned, err = control.Clean(ctx, repo, force)
		return cleaned, "", err
	}
	run, err := store.Of(repo).Open(name)
	if err != nil {
		return control.Cleaned{}, "", err
	}
	cleaned, err = control.CleanRun(ctx, repo, run, force)
	return cleaned, run.ID, err
}
