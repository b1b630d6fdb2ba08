// Package task turns a sentence into the plan that `orch run` runs: one builder,
// held to the repository's own checks and forbidden paths.
package task

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/phases"
)

// Request is what a person asks of `orch run`. What it leaves empty comes from the configuration.
type Request struct {
	Goal string
	// Allow and Forbid are the scope. With no Allow, it is all that is not forbidden.
	Allow, Forbid []string
	Agent         string
	// Agents, in place of Agent, each write a candidate. Pick is who chooses among
	// those: by default the person or, if the work is to land unseen, an agent.
	Agents []string
	Pick   string
	Target string
	Ending

	// background is what the agent and its reviewers need to know besides the goal.
	background string
}

// Ending says what becomes of work that has passed. The zero value stops at the diff.
type Ending struct {
	Land, PullRequest bool
	// As says how to propose the work. Any field that is set implies PullRequest.
	As plan.PullRequest
}

func (e Ending) proposes() bool { return e.PullRequest || e.As != plan.PullRequest{} }

func (e Ending) stopsAtDiff() bool { return e == Ending{} }

// flag is how the command line spells e.
func (e Ending) flag() string {
	switch {
	case e.proposes():
		return " --pr"
	case e.Land:
		return " --land"
	}
	return ""
}

// Task is a run that is ready to start, or to go on.
type Task struct {
	// ID is that of the worker that the person asked about.
	ID     string
	Target string
	Checks Checks
	// Unseen, if set, says where the agent starts from, when that is not what the person would assume.
	Unseen string
	// Options are those of its run, unless it has joined one.
	Options phases.Options

	releaseName func()
	joined      *joined
	round       *round
}

// New returns the run that does what req asks, as the worker id. See [Name].
func New(ctx context.Context, repo *git.Repo, id string, req Request) (*Task, error) {
	d, err := newDraft(ctx, repo, req.Target)
	if err != nil {
		return nil, err
	}
	d.Goal, d.Design, d.Agent = req.Goal, req.background, req.Agent
	d.Workers = []plan.Worker{req.worker(id)}
	return d.task(ctx, repo, id, req.Ending)
}

func (r Request) worker(id string) plan.Worker {
	w := plan.Worker{ID: id, Goal: r.Goal, AllowedArtifacts: r.Allow, ForbiddenArtifacts: r.Forbid}
	if len(r.Allow) == 0 {
		w.AllowedArtifacts = []string{"**"}
	}
	w.Candidates, w.Pick = r.Agents, r.Pick
	if len(r.Agents) > 0 && r.stopsAtDiff() {
		w.Pick = cmp.Or(w.Pick, plan.HumanReview)
	}
	return w
}

// startedHere reports whether [New] has made the plan of run.
func startedHere(run *store.Run) bool {
	return run.Key == store.NamedKey(keyOf(run.Invoked.Task), run.Plan.Target)
}

func keyOf(id string) string { return "task " + id }

// Again returns what takes up run, which [New] has started, under the repository's
// settings as they are now. An agent, if named, does what is left.
func Again(ctx context.Context, repo *git.Repo, run *store.Run, agent string, ending Ending) (*Task, error) {
	was, err := run.RevealedPlan()
	if err != nil {
		return nil, err
	}
	d, err := newDraft(ctx, repo, was.Target)
	if err != nil {
		return nil, err
	}
	d.Goal, d.Design, d.PullRequest, d.Agent = was.Goal, was.Design, was.PullRequest, agent
	if was.Land == plan.LandPR {
		d.Land = was.Land
	}
	if was.Agent != plan.Auto {
		d.Agent = cmp.Or(agent, was.Agent)
	}
	for _, w := range was.Workers {
		d.Workers = append(d.Workers, asAsked(w, was))
	}
	return d.task(ctx, repo, run.Invoked.Task, ending)
}

// asAsked returns w without what it has inherited from p and the configuration.
func asAsked(w plan.Worker, p *plan.Plan) plan.Worker {
	w.Review, w.ReviewRequired, w.Timeout = nil, false, 0
	w.ForbiddenArtifacts = slices.DeleteFunc(slices.Clone(w.ForbiddenArtifacts), func(pattern string) bool {
		return pattern == ".orch/" || slices.Contains(p.ForbiddenArtifacts, pattern)
	})
	if w.Agent == p.Agent && w.CandidateOf == "" {
		w.Agent = ""
	}
	return w
}

// draft is a task's plan, with what the person is to know of it.
type draft struct {
	plan.Draft
	checks Checks
	notes  []string
}

func (d draft) task(ctx context.Context, repo *git.Repo, id string, ending Ending) (*Task, error) {
	for i := range d.Workers {
		d.Workers[i].Verification = d.checks.Commands
	}
	// A follow-up that fails is no reason to hold back the work that it follows.
	d.BarrierRules = plan.BarrierRules{OnFailure: plan.FailureDegrade, MinSuccessRatio: 0.01}
	d.PullRequest = ending.As.Or(d.PullRequest)
	if ending.proposes() {
		d.Land = plan.LandPR
	}
	source, err := d.Source()
	if err != nil {
		return nil, err
	}
	if err := check(ctx, repo, source); err != nil {
		return nil, err
	}
	return &Task{ID: id, Target: d.Target, Checks: d.checks, Options: phases.Options{
		Dir: repo.Dir(), File: "orch run", Source: source, Key: keyOf(id), Task: id, Notes: d.notes,
		Command: "orch run --continue " + text.Word(id) + ending.flag(), NoLand: ending.stopsAtDiff(),
	}}, nil
}

// check words a fault of the plan without its place in a text that nobody has seen.
func check(ctx context.Context, repo *git.Repo, source []byte) error {
	opts := plan.In(ctx, repo)
	opts.Source = source
	_, err := plan.Load(opts)
	if refused, ok := errors.AsType[*plan.Error](err); ok {
		return errors.New(strings.Join(refused.Messages(), "\n"))
	}
	return err
}
