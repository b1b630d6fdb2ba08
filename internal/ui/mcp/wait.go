package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/run/control"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
)

const (
	// defaultPatience is under the minute after which most clients give a call up.
	defaultPatience = 50 * time.Second
	maxPatience     = 24 * time.Hour
	// maxEvents spares the client's context; the status has the outcome of the rest.
	maxEvents = 100
)

type waitInput struct {
	whichRun
	After   *int `json:"after,omitempty" jsonschema:"the cursor of an earlier wait; default: where this connection last left off"`
	Quiet   bool `json:"quiet,omitempty" jsonschema:"sleep through progress: wake only when a worker needs the person, or the run stops"`
	Timeout int  `json:"timeout_seconds,omitempty" jsonschema:"return after this long even with no news; default 50"`
}

// news is what wait returns.
type news struct {
	Events []event `json:"events"`
	// Omitted counts the earlier events that did not fit.
	Omitted  int           `json:"omitted,omitempty"`
	Cursor   int           `json:"cursor"`
	TimedOut bool          `json:"timed_out"`
	Status   report.Status `json:"status"`
}

type event struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func (s *server) wait(ctx context.Context, in waitInput) (output, error) {
	patience := time.Duration(min(in.Timeout, int(maxPatience.Seconds()))) * time.Second
	if patience < 0 {
		return nil, fmt.Errorf("timeout_seconds must be 1 or more, not %d", in.Timeout)
	}
	repo, err := git.Open(ctx, s.Dir)
	if err != nil {
		return nil, err
	}
	found, err := control.Meant(ctx, repo, in.Run)
	if err != nil {
		return nil, err
	}
	last, _ := s.cursors.Load(found.ID)
	after, _ := last.(int)
	if in.After != nil {
		after = *in.After
	}
	run, n := store.Of(repo).New(found.ID), news{Events: []event{}}
	var blocked []*schedule.Task // by the new events
	var asked []*schedule.Group
	gather := func(e schedule.Event) {
		n.Cursor++
		if n.Cursor <= after {
			return
		}
		if fact, ok := e.Fact.(schedule.Blocked); ok {
			blocked = append(blocked, run.Task(fact.Worker))
		}
		if fact, ok := e.Fact.(schedule.PickAsked); ok {
			asked = append(asked, run.Group(fact.Group))
		}
		if line := report.EventLine(run.State, e); line != "" {
			n.Events = append(n.Events, event{Type: e.Type(), Text: line})
		}
	}
	enough := func() bool {
		needsPerson := slices.ContainsFunc(blocked, func(t *schedule.Task) bool { return t != nil && t.Status == schedule.TaskBlocked }) ||
			slices.ContainsFunc(asked, func(g *schedule.Group) bool { return g != nil && g.AwaitsPick() })
		// A run that has stopped is let go of a moment later. Until then it could not be continued.
		return run.Status == schedule.StatusRunning && (needsPerson || !in.Quiet && len(n.Events) > 0)
	}
	if n.TimedOut, err = follow(ctx, run, cmp.Or(patience, defaultPatience), gather, enough); err != nil {
		return nil, err
	}
	if err := run.Observe(ctx, repo); err != nil {
		return nil, err
	}
	s.cursors.Store(run.ID, n.Cursor)
	n.Omitted = max(0, len(n.Events)-maxEvents)
	n.Events, n.Status = n.Events[n.Omitted:], report.NewStatus(run)
	return json.Marshal(n)
}

// follow is [store.Run.Follow] for no longer than patience.
func follow(ctx context.Context, run *store.Run, patience time.Duration, applied func(schedule.Event), enough func() bool) (timedOut bool, err error) {
	watching, stop := context.WithTimeout(ctx, patience)
	defer stop()
	err = run.Follow(watching, applied, enough)
	if errors.Is(err, context.DeadlineExceeded) {
		return true, ctx.Err()
	}
	return false, err
}
