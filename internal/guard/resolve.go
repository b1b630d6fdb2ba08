package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/scope"
	"github.com/orch/orch/merge"
)

// Request names a branch, and may override what it is held to.
type Request struct {
	// Branch is any revision. The default is Worker's branch, if HEAD is on the
	// run's target, and otherwise HEAD.
	Branch string
	Base   string
	// As is the name by which Branch's scope is looked up.
	As            string
	Worker        string
	Allow, Forbid []string
	// GuardedOnly lets a branch with no scope through, as the hooks do. Otherwise
	// the branch is held to all that `orch merge` would hold it to.
	GuardedOnly bool
}

// Subject is a branch with its base and its scope.
type Subject struct {
	// Branch and Base are names to show.
	Branch, Base string
	// Inspect is ready for [merge.Repo.Inspect], whose answer has the merge base.
	Inspect merge.InspectOptions
	// Source says where the scope comes from. It is "" if the branch has none;
	// Inspect then allows everything, and its violations mean nothing.
	Source   string
	Warnings []string

	base   branch
	copies []string // as the base's rules have them
	task   *task    // set if the scope is that of a worker in a run
	name   string   // by which the scope is looked up
	// explicit says that the request or a run gave the scope, which then overrules any other.
	explicit, readOnly bool
}

// Resolve finds a branch's base, and the scope that goes with its name.
func Resolve(ctx context.Context, repo *git.Repo, req Request) (Subject, error) {
	g, err := open(ctx, repo)
	if err != nil {
		return Subject{}, err
	}
	defer g.close()
	return g.resolve(ctx, req)
}

// assignment is a scope, and whose it is.
type assignment struct {
	scope    *merge.Scope
	source   string
	task     *task
	readOnly bool
}

func (g *guard) resolve(ctx context.Context, req Request) (Subject, error) {
	if err := g.checkRequest(req); err != nil {
		return Subject{}, err
	}
	b, name, t, err := g.identify(ctx, req)
	if err != nil {
		return Subject{}, err
	}
	base, exclude, err := g.baseOf(ctx, req, b, t)
	if err != nil {
		return Subject{}, err
	}
	r, err := g.rulesAt(ctx, base.tip)
	if err != nil {
		return Subject{}, err
	}
	var a assignment
	switch {
	case len(req.Allow)+len(req.Forbid) > 0:
		a = assignment{scope: r.scope(orEverything(req.Allow), req.Forbid), source: "the command line"}
	case t != nil:
		a = r.assignTask(t)
	case req.Worker != "":
		a, err = g.assignPlanned(ctx, r, req.Worker)
	default:
		a = g.assignByName(r, name)
	}
	if err != nil {
		return Subject{}, err
	}

	s := Subject{
		Branch: cmp.Or(req.As, b.label()), Base: base.label(), base: base, name: name, copies: r.copies,
		Inspect:  merge.InspectOptions{Base: base.tip, Exclude: exclude, Commit: b.tip, Scope: merge.Scope{Allowed: []string{"**"}}},
		Warnings: g.uncommitted(r, base.label()),
		explicit: t != nil || req.Worker != "" || len(req.Allow)+len(req.Forbid) > 0,
	}
	a.task = t
	err = g.assign(ctx, &s, a, req.Base == "")
	return s, err
}

func (g *guard) assign(ctx context.Context, s *Subject, a assignment, evenIfLanded bool) error {
	s.Source, s.readOnly = a.source, a.readOnly
	if a.scope != nil {
		s.Inspect.Scope = *a.scope
	}
	if a.task == nil {
		return nil
	}
	s.task = a.task
	return g.startFrom(ctx, &s.Inspect, a.task, evenIfLanded)
}

func (g *guard) checkRequest(req Request) error {
	if req.Worker != "" && len(req.Allow)+len(req.Forbid) > 0 {
		return errors.New("--worker brings its own scope: drop it, or drop --allow and --forbid")
	}
	for _, pattern := range slices.Concat(req.Allow, req.Forbid) {
		if err := scope.Check(pattern, g.repo.Top); err != nil {
			return err
		}
	}
	return nil
}

// identify finds the branch, the name that it goes by, and its worker if any.
func (g *guard) identify(ctx context.Context, req Request) (b branch, name string, t *task, err error) {
	if b, err = g.revision(ctx, cmp.Or(req.Branch, "HEAD")); err != nil {
		return b, "", nil, err
	}
	name = cmp.Or(g.find(req.As).name(), branch{ref: req.As}.name(), g.branches[b.ref].name())
	if name != "" {
		t, err = g.taskOn(name)
	} else if req.Branch == "" {
		// A read-only worker's worktree is on no branch.
		t, err = g.taskIn(os.Getenv("ORCH_RUN_ID"), os.Getenv("ORCH_WORKER_ID"))
	}
	if err == nil && req.Worker != "" && (t == nil || t.ID != req.Worker) {
		t, err = g.searchRuns(req.Worker, func(t task) bool { return t.ID == req.Worker })
		if t != nil && req.Branch == "" && name == t.run.Plan.Target {
			b = cmp.Or(g.find(t.run.Branch(t.Task)), b)
		}
	}
	return b, name, t, err
}

var errNoBase = errors.New("cannot tell the default branch: name the base with --base (in GitHub Actions, check out with `fetch-depth: 0`)")

// baseOf returns the base, and other commits that are not the branch's work.
func (g *guard) baseOf(ctx context.Context, req Request, b branch, t *task) (base branch, exclude []string, err error) {
	switch {
	case req.Base != "":
		base, err = g.revision(ctx, req.Base)
		return base, nil, err
	case t != nil && g.named(t.run.Plan.Target).ref != "":
		return g.named(t.run.Plan.Target), nil, nil
	case g.defaultBranch.ref == "":
		return base, nil, errNoBase
	}
	base = g.defaultBranch
	if !req.GuardedOnly {
		r, err := g.rulesAt(ctx, base.tip)
		if err != nil {
			return base, nil, err
		}
		base = cmp.Or(g.named(r.target), base)
	}
	// A branch cut from origin/main does not answer for what a stale main lacks.
	if up := g.upstreamOf(base); up.ref != "" && up.ref != b.ref {
		exclude = []string{up.tip}
	}
	return base, exclude, nil
}

// startFrom leaves out what the worker was given. With evenIfLanded, a branch
// that the base already holds is still measured from where it started.
func (g *guard) startFrom(ctx context.Context, opts *merge.InspectOptions, t *task, evenIfLanded bool) error {
	start := t.start()
	if start == "" {
		return nil
	}
	if _, err := g.objects.Commit(ctx, start); errors.Is(err, git.ErrNotFound) {
		return nil // git has collected it, so the branch does not build on it
	} else if err != nil {
		return err
	}
	if evenIfLanded {
		switch landed, err := g.repo.IsAncestor(ctx, opts.Commit, opts.Base); {
		case err != nil:
			return err
		case landed:
			opts.Base, opts.Exclude = start, nil
			return nil
		}
	}
	opts.Exclude = append(slices.Clone(opts.Exclude), start)
	return nil
}

func (r *rules) assignTask(t *task) assignment {
	a := r.assignSpec(t.Spec, "run "+t.run.ID)
	a.task = t
	return a
}

func (r *rules) assignSpec(w plan.Worker, from string) assignment {
	a := assignment{scope: r.scope(w.AllowedArtifacts, w.ForbiddenArtifacts), source: "worker " + w.ID + " of " + from, readOnly: !w.Archetype.Writes()}
	if a.readOnly {
		a.scope.Allowed = nil
	}
	return a
}

// assignByName has a nil scope if no rule names the branch.
func (g *guard) assignByName(r *rules, name string) assignment {
	for _, w := range r.workers {
		if g.isBranch(w.Branch, name) {
			return r.assignSpec(w, plan.DefaultFile)
		}
	}
	for _, entry := range r.guard.Branches {
		if name != "" && fits(name, entry.Match) {
			return assignment{
				scope:  r.scope(orEverything(entry.AllowedArtifacts), entry.ForbiddenArtifacts),
				source: fmt.Sprintf("guard.branches %q", entry.Match),
			}
		}
	}
	return assignment{}
}

// assignPlanned finds a worker that has not run yet in the base's plan or, if
// the base has none, in the plan on disk.
func (g *guard) assignPlanned(ctx context.Context, r *rules, id string) (assignment, error) {
	source := r.planText
	if source == nil && g.repo.Top != "" {
		source, _ = os.ReadFile(filepath.Join(g.repo.Top, plan.DefaultFile))
	}
	if source != nil {
		p, err := g.loadPlan(ctx, r, source)
		if err != nil {
			return assignment{}, err
		}
		if i := slices.IndexFunc(p.Workers, func(w plan.Worker) bool { return w.ID == id }); i >= 0 {
			return r.assignSpec(p.Workers[i], plan.DefaultFile), nil
		}
	}
	return assignment{}, fmt.Errorf("neither a run nor %s has a worker %q: `orch status` and `orch plan show` list them", plan.DefaultFile, id)
}
