package phases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/journal"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/runs"
	"github.com/orch/orch/internal/schedule"
)

// runKey is the same for every start that is to continue one run.
func runKey(repo *git.Repo, loaded *plan.Loaded, given string) string {
	if given != "" {
		return runs.NamedKey(given, loaded.Plan.Target)
	}
	name := "content " + loaded.Digest
	if path := loaded.Path; path != "" {
		if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
			path = filepath.Join(dir, filepath.Base(path))
		}
		// Relative, so that the run survives a move of the repository.
		if rel, err := filepath.Rel(repo.Dir(), path); err == nil && filepath.IsLocal(rel) {
			path = rel
		}
		name = "path " + path
	}
	return runs.Key(name, loaded.Plan.Target)
}

// holdByKey takes up the run that the plan continues, or starts one with the given key.
func (d *driver) holdByKey(ctx context.Context, key, planPath string, fresh bool) error {
	store := runs.Of(d.repo)
	if err := os.MkdirAll(store.Dir, 0o755); err != nil {
		return err
	}
	// Otherwise two processes could each find no run, and each start one.
	starting, err := proc.WaitLock(ctx, filepath.Join(filepath.Dir(store.Dir), "start.lock"))
	if err != nil {
		return err
	}
	defer starting.Unlock()

	id, err := store.Find(key)
	if err != nil {
		return err
	}
	continued := d.continued()
	if continued != nil {
		id = continued.ID
	}
	if id != "" {
		err := d.hold(ctx, id)
		switch {
		case fresh && errors.Is(err, journal.ErrDamaged):
		case err != nil:
			return err
		case !fresh && d.run.Status != schedule.StatusUndone && (continued != nil || d.run.Plan == nil || d.run.Continues(d.stored)):
			return nil
		default:
			if err := errors.Join(d.run.CheckNotLanding(), d.run.Close()); err != nil {
				return err
			}
		}
	}
	return d.start(ctx, store, key, planPath)
}

func (d *driver) hold(ctx context.Context, id string) error {
	run, err := runs.Of(d.repo).Hold(ctx, id)
	if _, held := errors.AsType[*runs.HeldError](err); held {
		return fmt.Errorf("%w: follow it with `orch status --watch`, or stop it with `orch abort`", err)
	} else if errors.Is(err, journal.ErrDamaged) {
		return fmt.Errorf("%w\nIts branches are whole; `%s --fresh` starts over", err, cmp.Or(d.invoked.Command, "orch phase run"))
	} else if err != nil {
		return err
	}
	if err := run.FindSecrets(ctx, d.repo, d.stored); err != nil {
		return errors.Join(err, run.Close())
	}
	if d.plan != nil {
		run.KeepSecrets(d.plan)
	}
	d.run, d.resumed = run, run.Plan != nil
	run.Recorded = d.recorded
	return nil
}

func (d *driver) start(ctx context.Context, store runs.Store, key, planPath string) error {
	id, err := store.Claim(d.newID)
	if err != nil {
		return err
	}
	if err := d.hold(ctx, id); err != nil {
		return err
	}
	started := schedule.Started{Version: journal.Version, Run: id, Key: key, PlanPath: planPath, Invoked: d.invoked, Base: d.tip, Plan: d.stored}
	if err := errors.Join(d.run.Record(started), d.run.Sync()); err != nil {
		return errors.Join(err, d.run.Close())
	}
	return nil
}
