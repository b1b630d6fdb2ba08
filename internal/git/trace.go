package git

import (
	"sync/atomic"
	"time"
)

// Tracer is told of each git command once it has ended, from any goroutine.
type Tracer func(dir string, args []string, took time.Duration)

var tracer atomic.Pointer[Tracer]

// Trace has all of this process's git commands reported to t.
func Trace(t Tracer) { tracer.Store(&t) }

func (c *Command) trace(began time.Time) {
	if t := tracer.Load(); t != nil {
		(*t)(c.repo.dir, c.args, time.Since(began))
	}
}
