package worktree

import "time"

// WatchAlways makes the pool rely on its watches however small or old a worktree is.
func (p *Pool) WatchAlways() { p.watches = watchPolicy{maxAge: time.Hour} }

// WatchNever makes the pool scan, as it does off Linux.
func (p *Pool) WatchNever() { p.watches = watchPolicy{minFiles: 1 << 30} }

// Watched reports whether the next scan will rely on a watch.
func (w *Worktree) Watched() bool {
	_, ok := w.slot.toLookAt()
	return ok
}

// LoseWatch does what an overflow of the kernel's queue does.
func (w *Worktree) LoseWatch() { w.slot.stopWatching() }

// SetGrowth says how long a new worktree takes, and how long leases have waited.
func (p *Pool) SetGrowth(checkout, waited time.Duration) {
	p.growth.checkout, p.growth.waited = checkout, waited
}
