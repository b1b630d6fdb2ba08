package worktree_test

import (
	"context"
	"testing"
	"time"

	"github.com/orch/orch/worktree"
)

func TestALeaseWaitsForAWorktreeOnlyWhileThatIsCheaperThanANewOne(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	first := f.lease()
	f.open().SetGrowth(time.Hour, 0)
	opts := worktree.LeaseOptions{Commit: first.opts.Commit}

	brief, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := f.open().Lease(brief, opts)
	f.equal("the end of a wait", err, context.DeadlineExceeded)

	released := make(chan error)
	go func() { released <- first.Release(t.Context()) }()
	second := f.leaseWith(opts)
	f.must(<-released)
	f.equal("the worktree", second.dir(), first.dir())

	f.open().SetGrowth(time.Hour, time.Hour)
	f.equal("shared after an hour's wait", f.leaseWith(opts).dir() == second.dir(), false)
}
