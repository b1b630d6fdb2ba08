package settings

import (
	"context"
	"fmt"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/text"
)

// CheckCheckout returns an error if the user's checkout holds a change that
// alters any of paths, from which orch itself reads who reviews it, and how.
func CheckCheckout(ctx context.Context, repo *git.Repo, change job.Change, paths ...string) error {
	if repo.Top == "" {
		return nil
	}
	held, err := repo.Holds(ctx, "HEAD", change.Commit)
	if err != nil {
		return err
	}
	if !held {
		return nil
	}
	changed, err := repo.In(repo.Top).Diff(ctx, change.Base, change.Commit, paths...)
	if err != nil {
		return err
	}
	if len(changed) > 0 {
		return fmt.Errorf("the work changes %s, which would configure its own review: switch to the target branch, and name the branch to review", text.Path(changed[0].New.Path))
	}
	return nil
}
