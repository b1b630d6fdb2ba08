package task

import (
	"context"
	"errors"
	"fmt"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/run/control"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/phases"
)

// Order is all that `orch run` can be asked. With neither Continue nor Run, it starts a run.
type Order struct {
	Request
	// Continue names an earlier task, to go on with or, given a Goal, to follow up on.
	Continue string
	// Run names a run to add the task to, or the one that has Continue.
	Run string
	// Issue is the number of an issue to take a new task from.
	Issue int
	// Fresh gives another try to a tree that has failed, and starts a continued task over.
	Fresh bool
}

// Prepare returns the task that o asks for. What it adds to an existing run is in that
// run's journal by then. The caller must call [Task.Drive].
func Prepare(ctx context.Context, repo *git.Repo, o Order) (*Task, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	if o.Continue == "" && o.Run == "" {
		return start(ctx, repo, o)
	}
	run, err := o.find(ctx, repo)
	if err != nil {
		return nil, err
	}
	if o.Goal != "" && run.Status == schedule.StatusUndone {
		return nil, fmt.Errorf("%s was undone, so there is nothing to build on: give a new task, or have it done anew with `%s`", run.Name(), report.RunCommand(run))
	}
	if o.Goal != "" {
		return extend(ctx, repo, run, o)
	}
	if !startedHere(run) {
		return nil, fmt.Errorf("%s is a worker of a plan: `%s` goes on with it, and text after the id asks for more", o.Continue, report.RunCommand(run))
	}
	if o.Fresh && len(run.Landings) > 0 && !run.Done() {
		return nil, fmt.Errorf("a part of %s has landed, and --fresh would do that again: give what is left as a new task, with --fresh", run.Name())
	}
	t, err := Again(ctx, repo, run, o.Agent, o.Ending)
	if err != nil {
		return nil, err
	}
	t.ID, t.Options.Fresh = o.Continue, o.Fresh
	return t, nil
}

func (o Order) check() error {
	existing := o.Continue != "" || o.Run != ""
	switch {
	case o.Land && o.proposes():
		return errors.New("--land moves the target, and a pull request leaves it: ask for one or the other")
	case o.Issue != 0 && existing:
		return errors.New("an issue gets a run of its own: leave out --continue and --run")
	case o.Issue != 0:
		return nil
	case o.Goal == "" && o.Continue == "":
		return errors.New(`say what to do, as in: orch run "fix the login redirect"`)
	case o.Goal == "" && o.scoped():
		return fmt.Errorf("a scope is for a new task; to widen this one's, use `orch allow %s PATH`", o.Continue)
	case o.Pick != "" && len(o.Agents) == 0:
		return errors.New("--pick chooses among candidates: name their agents with --agents")
	case o.Goal == "" && len(o.Agents) > 0:
		return errors.New("--agents is for a new task: say what to do, or leave it out")
	case existing && o.Target != "":
		return errors.New("a run keeps its target: leave out --target, or start a new task")
	case existing && o.Goal != "" && o.Fresh:
		return errors.New("--fresh starts a task over, so it cannot go with more to do: leave out one or the other")
	}
	return nil
}

func (r Request) scoped() bool { return len(r.Allow)+len(r.Forbid) > 0 }

func (o Order) find(ctx context.Context, repo *git.Repo) (*store.Run, error) {
	if o.Continue == "" {
		return store.Of(repo).Open(o.Run)
	}
	run, err := control.With(ctx, repo, o.Run, o.Continue)
	if err != nil {
		return nil, err
	}
	if t := run.Task(o.Continue); run.Invoked.RoundOf == 0 || o.Run != "" || o.Goal == "" || t == nil || report.Asks(t) {
		return run, nil
	}
	// A round's workers have the ids of those that opened the pull request, which are what is followed up on.
	return control.ChooseWith(ctx, repo, "", o.Continue, func(other *store.Run) bool { return other.ProposalURL != "" && other.Status == schedule.StatusProposed })
}

func start(ctx context.Context, repo *git.Repo, o Order) (_ *Task, err error) {
	subject := o.Goal
	if o.Issue != 0 {
		if o.Request, err = withIssue(ctx, repo, o.Request, o.Issue); err != nil {
			return nil, err
		}
		subject = fmt.Sprint("issue ", o.Issue)
	}
	id, release, err := Name(ctx, repo, subject)
	if err != nil {
		return nil, err
	}
	t, err := New(ctx, repo, id, o.Request)
	if err != nil {
		release()
		return nil, err
	}
	t.Options.Fresh, t.releaseName = o.Fresh, release
	t.Unseen = unseenWork(ctx, repo, t.Target)
	return t, nil
}

// unseenWork says what the person has before them that an agent which starts from target has not, if anything.
func unseenWork(ctx context.Context, repo *git.Repo, target string) string {
	// Where git cannot tell, as in a bare repository, there is nothing to say.
	if clean, err := repo.IsClean(ctx, false); clean || err != nil {
		return ""
	}
	return "The agent starts from the last commit of " + target + ", without your uncommitted changes."
}

// Drive takes the task as far as it goes. If another process drives its run, it returns at once.
func (t *Task) Drive(ctx context.Context, onEvent func(phases.Event)) (phases.Result, error) {
	if t.joined != nil {
		return t.joined.drive(ctx, onEvent)
	}
	if t.round != nil {
		return t.round.drive(ctx, onEvent)
	}
	opts := t.Options
	opts.OnEvent = onEvent
	if t.releaseName != nil {
		defer t.releaseName()
		opts.OnEvent = func(event phases.Event) {
			t.releaseName()
			onEvent(event)
		}
	}
	return phases.Run(ctx, opts)
}

// Elsewhere returns the run that the task has joined, if another process drives it. Otherwise it returns nil.
func (t *Task) Elsewhere() *store.Run {
	if t.joined == nil || t.joined.run.Standing() != schedule.StatusRunning {
		return nil
	}
	return t.joined.run
}
