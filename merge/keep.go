package merge

import (
	"context"
	"errors"
	"sync"

	"github.com/orch/orch/internal/git"
)

// keeper makes the merges that a ref is to hold, one at a time.
type keeper struct {
	mu         sync.Mutex
	quarantine *git.Quarantine
	inside     *Repo // writes to the quarantine
	refs       *git.RefWriter
}

func newKeeper(repo *git.Repo) *keeper {
	q := repo.Quarantine()
	inside := &Repo{git: q.Repo(), objects: q.Repo().Objects(), treeWriter: q.Repo().TreeWriter(), commitWriter: q.CommitWriter(repo.Identity())}
	return &keeper{quarantine: q, inside: inside, refs: repo.RefWriter()}
}

func (k *keeper) close() error {
	return errors.Join(k.inside.objects.Close(), k.inside.treeWriter.Close(), k.inside.commitWriter.Close(), k.refs.Close())
}

func (k *keeper) merge(ctx context.Context, opts Options) (Result, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if err := k.quarantine.Open(); err != nil {
		return Result{}, err
	}
	defer k.quarantine.Close()
	result, err := k.inside.merge(ctx, opts)
	if err != nil {
		return Result{}, err
	}
	result.Kept = result.Commit
	if len(result.Conflicts) > 0 {
		result.Kept, err = k.inside.git.CommitTree(ctx, git.NewCommit{Tree: result.Tree, Parents: []string{opts.Onto}, Message: "Conflicted merge\n"})
		if err != nil {
			return Result{}, err
		}
	}
	if result.Kept == "" {
		return result, nil
	}
	written := []string{result.Kept + "^!"}
	if opts.Rebase { // its second parent is new as well
		written = []string{result.Kept, "^" + opts.Onto}
	}
	return result, k.quarantine.Keep(ctx, written, func() error {
		return k.refs.Update(git.RefUpdate{Ref: opts.Keep + result.Kept, New: result.Kept})
	})
}
