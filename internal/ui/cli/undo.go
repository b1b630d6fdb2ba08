package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/run/control"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/merge"
)

func newUndoCommand() *cobra.Command {
	var id string
	return withRunFlag(&id, &cobra.Command{
		Use:   "undo",
		Short: "Take back what the last run landed",
		Long: `Take back what a run landed. The target moves back if it has not moved since and has not been
pushed; otherwise it gets a revert commit. Your uncommitted files stay as they are.

Nothing changes unless the result passes the validate commands of the run and of the repository,
and leaves the repository's forbidden paths alone. The work is kept at
refs/orch/RUN/integration/undone. If the last run went to a pull request, close or revert that instead.

Exits 4 if your files are in the way, and 1 if a check refuses or later commits changed the same
lines. With 1, it prints the git cherry-pick that takes the work back all the same.`,
		Example: "  orch undo",
		Args:    cobra.NoArgs,
		RunE:    inRepo(func(cmd *cobra.Command, repo *git.Repo, _ []string) error { return undo(cmd, repo, id) }),
	})
}

func undo(cmd *cobra.Command, repo *git.Repo, id string) (err error) {
	var run *store.Run
	if id == "" {
		run, err = control.LastLanded(cmd.Context(), repo)
	} else {
		run, err = store.Of(repo).Open(id)
	}
	if err != nil {
		return err
	}
	how, err := control.Undo(cmd.Context(), repo, run.ID)
	if _, obstructed := errors.AsType[*merge.ObstructedError](err); obstructed {
		return withStatus(exitWaiting, fmt.Errorf("%w; then run `orch undo` again", err))
	} else if _, refused := errors.AsType[*control.RefusedError](err); refused {
		return withStatus(exitRefused, fmt.Errorf("run %s cannot be undone: %w", run.ID, err))
	} else if err != nil {
		return err
	}
	return say(cmd, "Undid run %s: %s.", run.ID, how)
}
