package phases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/run/journal"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

// runKey is the same for every start that is to continue one run.
func runKey(repo *git.Repo, loaded *plan.Loaded, given, target string) string {
	if given != "" {
		return store.NamedKey(given, target)
	}
	name := "content " + loaded.Digest
	if loaded.Path != "" {
		// Relative, so that the run survives a move of the repository.
		name = "path " + text.Relative(repo.Dir(), loaded.Path)
	}
	return store.Key(name, target)
}

// holdByKey takes up the run that the plan continues, or starts one with the given key.
func (l *launch) holdByKey(ctx context.Context, key, planPath string, opts Options) (*store.Holder, error) {
	runs := store.Of(l.repo)
	if err := os.MkdirAll(runs.Dir, 0o755); err != nil {
		return nil, err
	}
	// Otherwise two processes could each find no run, and each start one.
	starting, err := proc.WaitLock(ctx, filepath.Join(filepath.Dir(runs.Dir), "start.lock"))
	if err != nil {
		return nil, err
	}
	defer starting.Unlock()

	id, err := runs.Find(key)
	if err != nil {
		return nil, err
	}
	if l.continued != nil {
		id = l.continued.ID
	}
	if id != "" {
		run, err := l.hold(ctx, id, opts.OnEvent)
		switch {
		case opts.Fresh && errors.Is(err, journal.ErrDamaged):
		case err != nil:
			return nil, err
		case !opts.Fresh && run.Plan != nil && run.Status != schedule.StatusUndone && (l.continued != nil || run.Continues(l.stored())):
			l.asked.Resume = true
			return run, nil
		default:
			if err := errors.Join(run.CheckNotLanding(), run.Close()); err != nil {
				return nil, err
			}
		}
	}
	if id, err = runs.Claim(opts.NewRunID); err != nil {
		return nil, err
	}
	run, err := l.hold(ctx, id, opts.OnEvent)
	if err != nil {
		return nil, err
	}
	started := schedule.Started{Version: journal.Version, Run: id, Key: key, PlanPath: planPath, Invoked: l.asked.Invoked, Base: l.tip, Plan: l.stored(), Fresh: opts.Fresh}
	if err := errors.Join(run.Record(started), run.Sync()); err != nil {
		return nil, errors.Join(err, run.Close())
	}
	return run, nil
}

func (l *launch) hold(ctx context.Context, id string, onEvent func(Event)) (*store.Holder, error) {
	run, err := store.Of(l.repo).Hold(ctx, id)
	if _, held := errors.AsType[*store.HeldError](err); held {
		return nil, fmt.Errorf("%w: follow it with `orch status --watch%s`, or stop it with `orch abort%[2]s`", err, text.Flag("--run", l.asked.Invoked.Task))
	} else if errors.Is(err, journal.ErrDamaged) {
		return nil, fmt.Errorf("%w\nIts branches are whole; `%s --fresh` starts over", err, cmp.Or(l.asked.Invoked.Command, "orch phase run"))
	} else if err != nil {
		return nil, err
	}
	if err := run.FindSecrets(ctx, l.repo, l.plan); err != nil {
		return nil, errors.Join(err, run.Close())
	}
	if l.hasEnv {
		run.KeepSecrets(l.plan)
	}
	if onEvent != nil {
		run.Durable = func(e schedule.Event, line []byte) func() {
			event := newEvent(run.Run, e, line)
			return func() { onEvent(event) }
		}
	}
	return run, nil
}
