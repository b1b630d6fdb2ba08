package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/orch/orch/internal/git"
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

	run     *store.Run
	blocked []string
}

type event struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func (n *news) hasEvents() bool { return len(n.Events) > 0 }

// needsPerson reports whether a worker that the events tell of is still blocked.
func (n *news) needsPerson() bool {
	return slices.ContainsFunc(n.blocked, func(id string) bool {
		w := n.run.Task(id)
		return w != nil && w.Status == schedule.TaskBlocked
	})
}

func (s *server) wait(ctx context.Context, in waitInput) (output, error) {
	patience := time.Duration(min(in.Timeout, int(maxPatience.Seconds()))) * time.Second
	if patience < 0 {
		return nil, fmt.Errorf("timeout_seconds must be 1 or more, not %d", in.Timeout)
	}
	runs, err := s.store(ctx)
	if err != nil {
		return nil, err
	}
	run, err := runs.Open(in.Run)
	if err != nil {
		return nil, err
	}
	last, _ := s.cursors.Load(run.ID)
	after, _ := last.(int)
	if in.After != nil {
		after = *in.After
	}
	enough := (*news).hasEvents
	if in.Quiet {
		enough = (*news).needsPerson
	}
	n, err := follow(ctx, runs, run.ID, after, cmp.Or(patience, defaultPatience), enough)
	if err != nil {
		return nil, err
	}
	repo, err := git.Open(ctx, runs.Root)
	if err != nil {
		return nil, err
	}
	if err := n.run.Observe(ctx, repo); err != nil {
		return nil, err
	}
	s.cursors.Store(run.ID, n.Cursor)
	n.Omitted = max(0, len(n.Events)-maxEvents)
	n.Events, n.Status = n.Events[n.Omitted:], report.NewStatus(n.run)
	return json.Marshal(n)
}

// follow gathers a run's events past the cursor after, until there are enough,
// no process holds the run, or patience ends. Only the journal's changes wake it.
func follow(ctx context.Context, runs store.Store, id string, after int, patience time.Duration, enough func(*news) bool) (*news, error) {
	watching, stop := context.WithTimeout(ctx, patience)
	defer stop()
	n := &news{Events: []event{}, run: runs.New(id)}
	changes, err := n.run.Changes(watching)
	if err != nil {
		return nil, err
	}
	for range changes {
		err := n.run.Refresh(func(e schedule.Event) {
			if n.Cursor++; n.Cursor > after {
				n.add(e)
			}
		})
		// A run that has stopped is let go of a moment later. Until then it could not be continued.
		stopping := n.run.Status != schedule.StatusRunning
		if err != nil || !n.run.Live || enough(n) && !stopping {
			return n, err
		}
	}
	n.TimedOut = true
	return n, ctx.Err()
}

func (n *news) add(e schedule.Event) {
	if blocked, ok := e.Fact.(schedule.Blocked); ok {
		n.blocked = append(n.blocked, blocked.Worker)
	}
	if line := report.EventLine(n.run.State, e); line != "" {
		n.Events = append(n.Events, event{Type: e.Type(), Text: line})
	}
}
