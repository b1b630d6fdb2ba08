package phases

import (
	"context"
	"fmt"
	"iter"
	"reflect"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/control"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
)

// Handle reaches a run, whichever process drives it, or if none does. It is safe
// for concurrent use, and needs no closing.
type Handle struct {
	// ID is the run's full id.
	ID   string
	repo *git.Repo
}

// Open finds a run of the repository that holds dir, by its id or either end of
// that. The id "" is the run most recently active.
func Open(ctx context.Context, dir, id string) (*Handle, error) {
	repo, err := git.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	run, err := store.Of(repo).Open(id)
	if err != nil {
		return nil, err
	}
	return &Handle{ID: run.ID, repo: repo}, nil
}

// Status returns how the run stands now.
func (h *Handle) Status(ctx context.Context) (Status, error) {
	run, err := store.Of(h.repo).Open(h.ID)
	if err != nil {
		return Status{}, err
	}
	if err := run.Observe(ctx, h.repo); err != nil {
		return Status{}, err
	}
	return report.NewStatus(run), nil
}

// Events yields the run's events from its first, and new ones for as long as a
// process drives it. An error, such as that of ctx, comes last.
func (h *Handle) Events(ctx context.Context) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		run, wanted := store.Of(h.repo).New(h.ID), true
		err := run.Follow(ctx, func(e schedule.Event) {
			line, err := e.MarshalJSON()
			wanted = wanted && yield(newEvent(run, e, line), err)
		}, func() bool { return !wanted })
		if err != nil && wanted {
			yield(Event{}, err)
		}
	}
}

// Send returns once the request is in the run's journal, or says why it does not
// apply. A run that is being driven acts on it at once, and any other in the next [Run].
func (h *Handle) Send(ctx context.Context, request Request) error {
	if reflect.ValueOf(request).Kind() != reflect.Struct {
		return fmt.Errorf("cannot send a %T: pass the request as a value", request)
	}
	run, err := store.Of(h.repo).Open(h.ID)
	if err != nil {
		return err
	}
	if add, ok := request.(AddTasks); ok {
		opts := plan.In(ctx, h.repo)
		opts.File, opts.Executor = run.PlanPath, run.Invoked.Executor
		if add.Workers, err = run.Plan.Resolve(opts, add.Workers); err != nil {
			return err
		}
		request = add
	}
	return control.Send(ctx, h.repo, run, request)
}
