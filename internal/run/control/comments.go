package control

import (
	"context"
	"errors"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
)

// SendComments is [Send] for a round whose comments all have an ID. It also fails if the run
// moved on before it read the round, and dropped it, so that the sender keeps what was written.
func SendComments(ctx context.Context, repo *git.Repo, run *store.Run, round schedule.SendComments) error {
	if err := Send(ctx, repo, run, round); err != nil {
		return err
	}
	untaken, err := run.Grant(round)
	if len(untaken) > 0 {
		return errors.New("the run did not take the comments: send them again")
	}
	return err
}
