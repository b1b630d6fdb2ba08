package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

// ToLand returns the run that `orch land` means. id and worker may be empty. It
// refuses if work could land that the person has not asked for.
func ToLand(ctx context.Context, repo *git.Repo, id, worker string) (*store.Run, error) {
	if worker != "" {
		run, err := ChooseWith(ctx, repo, id, worker, StoppedShort)
		if err != nil {
			return nil, err
		}
		if others := strangers(run, worker); len(others) > 0 {
			return nil, fmt.Errorf("the run of %s would land %s, and lands as a whole: `orch land --run %s` does that", worker, text.List(others, 5), run.Name())
		}
		return run, nil
	}
	latest, err := Meant(ctx, repo, id)
	if err != nil {
		return nil, err
	}
	// After a task that has just failed, the person does not mean an older one.
	failedLast := latest.Invoked.Task != "" && latest.Status == schedule.StatusBlocked
	run, err := Choose(ctx, repo, id, func(run *store.Run) bool { return StoppedShort(run) || failedLast && run.ID == latest.ID })
	several, ok := errors.AsType[*AmbiguousError](err)
	if !ok || slices.ContainsFunc(several.Runs, func(run *store.Run) bool { return run.Invoked.Task == "" }) {
		return run, err
	}
	rows := text.Each(several.Runs, func(run *store.Run) []string {
		return []string{"  orch land " + run.Invoked.Task, "# " + string(run.Standing()) + ": " + text.Clip(text.FirstLine(run.Plan.Goal), 50)}
	})
	return nil, fmt.Errorf("%d tasks have not landed; name one:\n%s", len(rows), strings.Join(text.Columns(rows), "\n"))
}

// strangers returns the workers of run that may land, and neither lead to the named one nor follow from it.
func strangers(run *store.Run, worker string) (ids []string) {
	named := run.Task(worker)
	if named == nil { // the name is the run's
		return nil
	}
	pending := func(t *schedule.Task) bool {
		return t.Spec.Archetype.Writes() && !t.Landed() && t.Status != schedule.TaskFailed && t.Status != schedule.TaskSkipped
	}
	for _, t := range run.Tasks {
		related := t == named || run.BuildsOn(t, named) || run.BuildsOn(named, t) && pending(named)
		if pending(t) && !related {
			ids = append(ids, t.ID)
		}
	}
	return ids
}

// OpenTasks returns the runs of `orch run` that are neither done nor given up, the latest first.
func OpenTasks(ctx context.Context, repo *git.Repo) ([]*store.Run, error) {
	runs := store.Of(repo).Tasks()
	if len(runs) == 0 {
		return nil, nil
	}
	own, err := Own(ctx, repo, runs[0])
	if len(own) > 0 {
		runs = own
	}
	return current(runs, func(run *store.Run) bool {
		return run.Invoked.Task != "" && (StoppedShort(run) || run.Status == schedule.StatusRunning || run.Status == schedule.StatusBlocked)
	}), err
}
