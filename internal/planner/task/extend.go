package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/planner/pulls"
	"github.com/orch/orch/internal/run/control"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/phases"
)

// joined is a run that was there before the task, and has been told of it.
type joined struct {
	repo   *git.Repo
	run    *store.Run
	worker string
	ending Ending
	// followsUp says that the person has named a worker, and not the run.
	followsUp bool
}

// extend gives o's goal to run: as a task of its own, as a follow-up or, if the
// earlier task has not got its work done, as what it needs for that.
func extend(ctx context.Context, repo *git.Repo, run *store.Run, o Order) (*Task, error) {
	if err := control.CheckNotWorker(repo, "add to a run"); err != nil {
		return nil, err
	}
	if run.Standing() == schedule.StatusRunning && !o.stopsAtDiff() {
		return nil, fmt.Errorf("run %s is live, and ends as it was asked to: leave out%s", run.Name(), o.flag())
	}
	earlier := run.Task(o.Continue)
	switch {
	case earlier == nil && o.Continue != "":
		return nil, run.NoSuchWorker(o.Continue)
	case earlier != nil && (earlier.SetAside() || earlier.Contends() && earlier.Status == schedule.TaskPassed):
		return nil, fmt.Errorf("%s is a candidate that is not picked, so nothing can build on it: `orch pick %[1]s` comes first", earlier.ID)
	}
	var unseen string
	if earlier != nil && pulls.IsAhead(ctx, repo, run) {
		if fitsRound(run, earlier, o.Request) {
			return asRound(repo, run, earlier, o.Request), nil
		}
		unseen = "The agent starts from the run's own work, without what has been pushed to its pull request since."
	}
	var err error
	id := o.Continue
	if earlier != nil && (report.Asks(earlier) || earlier.Status == schedule.TaskFailed) {
		err = reply(ctx, repo, run, earlier, o.Request)
	} else {
		id, err = add(ctx, repo, run, earlier, o.Request)
	}
	if err != nil {
		return nil, err
	}
	added := run.Task(id)
	if g := run.Group(id); g != nil {
		added = g.Candidates[0]
	}
	if added == nil { // the run took the request, and found that it no longer applies
		return nil, fmt.Errorf("run %s has dropped the task: see `orch status %[1]s`", run.Name())
	}
	return &Task{
		ID: id, Target: run.Plan.Target, Unseen: unseen, Checks: Checks{Commands: firstSet(added.Spec.Verification, run.Plan.Validate)},
		joined: &joined{repo: repo, run: run, worker: id, ending: o.Ending, followsUp: earlier != nil},
	}, nil
}

func reply(ctx context.Context, repo *git.Repo, run *store.Run, t *schedule.Task, req Request) error {
	switch {
	case req.scoped() || req.Agent != "" || len(req.Agents) > 0:
		return errors.New(t.ID + " is not done, so the text goes to that task, which keeps its scope and its agent: `orch allow` widens the one, and --agent without text changes the other")
	case report.Asks(t):
		return control.Send(ctx, repo, run, schedule.Answer{Worker: t.ID, Text: req.Goal})
	}
	return control.Send(ctx, repo, run, schedule.Revise{Worker: t.ID, Text: req.Goal})
}

// add returns the id of the task that it has added to run. earlier may be nil.
func add(ctx context.Context, repo *git.Repo, run *store.Run, earlier *schedule.Task, req Request) (string, error) {
	id, release, err := Name(ctx, repo, req.Goal)
	if err != nil {
		return "", err
	}
	defer release()
	w := req.worker(id)
	w.Agent, w.Verification = req.Agent, run.Plan.Validate
	request := schedule.AddTasks{}
	if earlier != nil {
		w, request.Follows = followUp(run, earlier, w, req), earlier.ID
	}
	if len(req.Agents) > 0 {
		w.Agent = req.Agent // and not that of the earlier task
	}
	opts := plan.In(ctx, repo)
	opts.File, opts.Executor = run.PlanPath, cmp.Or(req.Agent, run.Invoked.Executor)
	if request.Workers, err = run.Plan.Resolve(opts, []plan.Worker{w}); err != nil {
		return "", err
	}
	return id, control.Send(ctx, repo, run, request)
}

// followUp returns w with the scope, the checks and the agent of earlier, as far as
// req leaves them open. It comes after earlier, and after the follow-ups that that has.
func followUp(run *store.Run, earlier *schedule.Task, w plan.Worker, req Request) plan.Worker {
	w.DependsOn = []string{earlier.ID}
	for _, t := range run.Tasks {
		lost := t.Status == schedule.TaskFailed || t.Status == schedule.TaskSkipped
		if run.Follows(t) != nil && run.BuildsOn(t, earlier) && !lost {
			w.DependsOn = append(w.DependsOn, t.ID)
		}
	}
	spec := earlier.Spec
	if !spec.Archetype.Writes() {
		return w
	}
	w.Archetype, w.Agent = spec.Archetype, cmp.Or(w.Agent, spec.Agent)
	w.AllowedArtifacts = firstSet(req.Allow, spec.AllowedArtifacts)
	w.ForbiddenArtifacts = slices.Concat(req.Forbid, spec.ForbiddenArtifacts)
	w.Verification = firstSet(spec.Verification, w.Verification)
	if spec.Agent != "" {
		w.Review = spec.Review
	}
	return w
}

// drive has the run do the task, and then lands it if that was asked for and the task has passed.
func (j *joined) drive(ctx context.Context, onEvent func(phases.Event)) (phases.Result, error) {
	result, err := Continue(ctx, j.repo, j.run, onEvent)
	if err != nil {
		return result, err
	}
	if err := j.run.Refresh(nil); err != nil {
		return result, err
	}
	t := j.run.Task(j.worker)
	if j.ending.stopsAtDiff() || j.run.Status != schedule.StatusPaused || t == nil || t.Status != schedule.TaskPassed {
		return result, nil
	}
	if j.followsUp {
		if _, err := control.ToLand(ctx, j.repo, j.run.ID, j.worker); err != nil {
			return result, err
		}
	}
	return phases.Land(ctx, phases.LandOptions{Dir: j.repo.Dir(), RunID: j.run.ID, PullRequest: j.ending.PullRequest, As: j.ending.As, OnEvent: onEvent})
}

// Continue is [phases.Continue], which also takes a run of `orch run` past a change to the configuration.
func Continue(ctx context.Context, repo *git.Repo, run *store.Run, onEvent func(phases.Event)) (phases.Result, error) {
	result, err := phases.Continue(ctx, phases.ContinueOptions{Dir: repo.Dir(), RunID: run.ID, OnEvent: onEvent})
	if !errors.Is(err, phases.ErrConfigChanged) || !startedHere(run) {
		return result, err
	}
	t, err := Again(ctx, repo, run, "", Ending{})
	if err != nil {
		return result, err
	}
	return t.Drive(ctx, onEvent)
}

// firstSet returns the first list, unless it is empty.
func firstSet(list, otherwise []string) []string {
	if len(list) == 0 {
		return otherwise
	}
	return list
}
