package worktree

import (
	"context"
	"sync"
	"time"
)

// growth decides when the pool makes another worktree. In a large repository that
// takes longer than many quick workers do, so a lease first waits a little for one
// to come back. None waits any more once the pool has been short for as long as a
// checkout takes.
type growth struct {
	mu       sync.Mutex
	checkout time.Duration // how long a new worktree takes; 0 until that is known
	waited   time.Duration // in which at least one lease waited
	counted  time.Time     // up to which waited is
	making   int           // new worktrees whose checkout is under way
	changed  chan struct{} // closed when one of those ends, or a worktree comes back
}

// patience is how long a lease may wait for a change.
func (g *growth) patience() time.Duration {
	const share = 8
	if g.checkout == 0 && g.making > 0 {
		return time.Minute // the first is ready soonest if it has the machine to itself
	}
	return min(g.checkout/share, g.checkout-g.waited)
}

// nextSlot returns an idle worktree, or else a new one, whose checkout the caller
// must follow with [growth.made].
func (p *Pool) nextSlot(ctx context.Context, opts LeaseOptions) (s *slot, isNew bool, err error) {
	g := &p.growth
	g.mu.Lock()
	defer g.mu.Unlock()
	for changed := true; ; changed = g.wait(ctx) {
		if err := ctx.Err(); err != nil {
			return nil, false, err
		}
		if s, err = p.nextIdle(ctx, opts); err != nil {
			return nil, false, err
		}
		if s != nil {
			g.checkout = max(g.checkout, s.Took)
			return s, false, nil
		}
		if !changed || g.patience() <= 0 {
			break
		}
	}
	if s, err = p.newSlot(opts.Commit); err != nil {
		return nil, false, err
	}
	g.making++
	return s, true, nil
}

// wait gives up the lock until there is a change, and reports whether one came in time.
func (g *growth) wait(ctx context.Context) bool {
	if g.changed == nil {
		g.changed = make(chan struct{})
	}
	changed, patience, counts, began := g.changed, g.patience(), g.checkout > 0, time.Now()
	g.mu.Unlock()
	defer func() {
		g.mu.Lock()
		if counts {
			g.waited += min(time.Since(began), time.Since(g.counted))
			g.counted = time.Now()
		}
	}()
	select {
	case <-changed:
		return true
	case <-time.After(patience):
	case <-ctx.Done():
	}
	return false
}

// made notes that the checkout of a new worktree has ended.
func (g *growth) made(took time.Duration) {
	g.mu.Lock()
	g.making--
	g.checkout = max(g.checkout, took)
	g.mu.Unlock()
	g.wake()
}

func (g *growth) wake() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.changed != nil {
		close(g.changed)
		g.changed = nil
	}
}
