package pulls

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/guard"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

// anyone is the worker that gets what is no one worker's.
const anyone = "fix"

// subject is a branch to work on.
type subject struct {
	name, tip string
	// base is the ref of the branch that it is to be merged into.
	base string
	// target is base, unless that is the branch of a stack's lower pull request.
	target string
	// origin is the run that made it, or nil.
	origin *store.Run
}

// rules are what work on a branch is held to. None of them comes from the branch.
type rules struct {
	// settings has the workers of origin, if there is one.
	settings *plan.Plan
	origin   *store.Run
	// part is the worker whose part of a stack the branch is, or "".
	part string
	// changed are the paths that the branch changes.
	changed []string
	// unowned is the worker [anyone].
	unowned plan.Worker
	// allow is what the person lets every worker write as well.
	allow []string
	// settingsFrom is the commit whose agent settings reviewers get: the last of the target's that the branch holds.
	settingsFrom string
}

func loadRules(ctx context.Context, repo *git.Repo, s subject, req Request) (*rules, error) {
	settings, err := loadSettings(ctx, repo, s)
	if err != nil {
		return nil, err
	}
	settings.ForbiddenArtifacts = text.Distinct(settings.ForbiddenArtifacts, req.Forbid)
	r := &rules{settings: settings, origin: s.origin, part: partOn(s.origin, s.name).Worker, allow: req.Allow}
	if r.changed, err = changedSince(ctx, repo, s.base, s.tip); err != nil {
		return nil, err
	}
	if r.settingsFrom, err = repo.MergeBase(ctx, s.target, s.tip); err != nil {
		return nil, err
	}
	guarded, err := guard.Resolve(ctx, repo, guard.Request{Branch: s.tip, As: s.name, Base: s.base})
	if err != nil {
		return nil, err
	}
	r.unowned = plan.Worker{ID: anyone, AllowedArtifacts: text.Each(r.changed, plan.Literal)}
	if scope := guarded.Inspect.Scope; guarded.Source != "" {
		r.unowned.AllowedArtifacts, r.unowned.ForbiddenArtifacts = scope.Allowed, scope.Forbidden
	}
	for slices.ContainsFunc(settings.Workers, func(w plan.Worker) bool { return strings.EqualFold(w.ID, r.unowned.ID) }) {
		r.unowned.ID += "-any"
	}
	for _, w := range settings.Workers {
		if len(w.Env) == 0 && slices.ContainsFunc(r.changed, func(path string) bool { return r.ownerOf(path) == w.ID }) {
			r.unowned.Verification = text.Distinct(r.unowned.Verification, w.Verification)
		}
	}
	return r, nil
}

// changedSince returns those of paths, or of all paths, that tip has changed since it left base.
func changedSince(ctx context.Context, repo *git.Repo, base, tip string, paths ...string) ([]string, error) {
	fork, err := repo.MergeBase(ctx, base, tip)
	if err != nil {
		return nil, err
	}
	if fork == "" {
		return nil, fmt.Errorf("%s and %s share no history here; in a shallow clone, run `git fetch --unshallow`", base, text.ShortID(tip))
	}
	changes, err := repo.In(repo.Dir()).Diff(ctx, fork, tip, paths...)
	return text.Each(changes, func(c git.Change) string { return c.New.Path }), err
}

// loadSettings returns the plan of the run that made the branch, or else the
// configuration. The base's gates apply to both.
func loadSettings(ctx context.Context, repo *git.Repo, s subject) (*plan.Plan, error) {
	if err := checkCheckout(ctx, repo, s); err != nil {
		return nil, err
	}
	config, err := plan.LoadConfig(store.Of(repo).Root)
	if err != nil {
		return nil, err
	}
	gates, err := plan.LoadGates(ctx, repo, s.base)
	if err != nil {
		return nil, err
	}
	standing := gates.Over(*config)
	if s.origin == nil {
		return &standing, detectChecks(ctx, repo, s.base, gates, &standing)
	}
	own, err := s.origin.RevealedPlan()
	if err != nil {
		return nil, err
	}
	own.ForbiddenArtifacts, own.Notify = text.Distinct(own.ForbiddenArtifacts, standing.ForbiddenArtifacts), cmp.Or(own.Notify, config.Notify)
	if len(own.Validate) == 0 {
		own.Validate = standing.Validate
	}
	return own, restoreEnv(ctx, repo, s.origin, own, config)
}

// detectChecks gives p the base's test command, as `orch run` finds it, if nothing sets validate.
func detectChecks(ctx context.Context, repo *git.Repo, base string, gates plan.RepoGates, p *plan.Plan) error {
	draft := plan.Draft(gates.Over(plan.Plan{Target: base}))
	detected, err := draft.DetectValidate(ctx, repo)
	if detected {
		p.Validate = draft.Validate
	}
	if detected && draft.Worktrees.Setup != nil {
		p.Worktrees.Setup, p.Worktrees.Keep = draft.Worktrees.Setup, text.Distinct(p.Worktrees.Keep, draft.Worktrees.Keep)
	}
	return err
}

// checkCheckout refuses a checkout whose configuration, which every run reads, comes from the branch.
func checkCheckout(ctx context.Context, repo *git.Repo, s subject) error {
	if repo.Top == "" {
		return nil
	}
	shared, err := repo.MergeBase(ctx, "HEAD", s.tip)
	if shared == "" {
		return err
	}
	changed, err := changedSince(ctx, repo, s.base, shared, ".orch", plan.DefaultFile)
	if len(changed) > 0 {
		return fmt.Errorf("%s is checked out here and changes %s, so it would set its own rules: switch to another branch, and name this one", s.name, text.Path(changed[0]))
	}
	return err
}

// restoreEnv gives p the values of env, of which a journal has only hashes.
func restoreEnv(ctx context.Context, repo *git.Repo, run *store.Run, p, config *plan.Plan) error {
	written := config
	if opts := plan.In(ctx, repo); run.PlanPath != "" {
		opts.File = run.PlanPath
		if loaded, err := plan.Load(opts); err == nil { // it matters only if it had env
			written = loaded.Plan
		}
	}
	var lost []string
	restore := func(name string, hashed, values map[string]string) map[string]string {
		if len(hashed) == 0 {
			return nil
		} else if len(values) == 0 {
			lost = append(lost, name)
		}
		return values
	}
	p.Agents, p.Workers = maps.Clone(p.Agents), slices.Clone(p.Workers)
	for name, agent := range p.Agents {
		agent.Env = restore(name, agent.Env, written.Agents[name].Env)
		p.Agents[name] = agent
	}
	for i, w := range p.Workers {
		p.Workers[i].Env = restore(w.ID, w.Env, workerIn(written, w.ID).Env)
	}
	if slices.Sort(lost); len(lost) > 0 {
		return fmt.Errorf("run %s keeps no values of `env`, and its plan no longer has those of %s: put them back", run.ID, text.List(lost, 5))
	}
	return nil
}

// workerIn returns the zero worker if p has none with this id.
func workerIn(p *plan.Plan, id string) plan.Worker {
	if i := slices.IndexFunc(p.Workers, func(w plan.Worker) bool { return w.ID == id }); i >= 0 {
		return p.Workers[i]
	}
	return plan.Worker{}
}

// ownerOf returns the worker that answers for a path, or for "" the only one. It may be "".
func (r *rules) ownerOf(path string) string {
	if r.origin == nil {
		return ""
	}
	// A branch that was merged with no scope has no owner to go by.
	if t := cmp.Or(r.origin.Task(r.part), r.origin.Owner(path)); t != nil && t.Status == schedule.TaskPassed && t.Spec.Branch == "" {
		return t.ID
	}
	return ""
}

var fileName = text.Pattern(`[\pL\pN_.+-]*[\pL\pN_]`)

// owner returns who gets an item. A failure goes to a worker if its log names the files of no other.
func (r *rules) owner(it item) string {
	var named []string
	if it.Check != nil {
		words := map[string]bool{}
		for _, word := range fileName().FindAllString(it.Text, -1) {
			words[word] = true
		}
		for _, file := range r.changed {
			if words[path.Base(file)] {
				named = text.Distinct(named, []string{r.ownerOf(file)})
			}
		}
	}
	if len(named) == 1 {
		return cmp.Or(named[0], r.unowned.ID)
	}
	return cmp.Or(r.ownerOf(it.Path), r.unowned.ID)
}

// workers returns one for each owner of items, with the scope and the checks that it had.
func (r *rules) workers(items []item) (workers []plan.Worker) {
	for _, id := range text.Distinct(text.Each(items, func(it item) string { return it.Worker })) {
		was := workerIn(r.settings, id)
		if was.ID == "" {
			was = r.unowned
		}
		w := plan.Worker{
			ID: id, Goal: goalOf(id, was.Goal, items), AllowEmpty: true,
			AllowedArtifacts: text.Distinct(was.AllowedArtifacts, r.allow), ForbiddenArtifacts: was.ForbiddenArtifacts,
			Verification: was.Verification, Env: was.Env, Timeout: was.Timeout, CommitPrefix: was.CommitPrefix,
			RequiredSkills: was.RequiredSkills, RequiredMCP: was.RequiredMCP,
		}
		if was.Agent != "" { // a command's share goes to the plan's agent
			w.Agent, w.MaxAttempts, w.Review = was.Agent, was.MaxAttempts, was.Review
		}
		if f := items[0].FollowUp; f != nil {
			w = f.worker(w, was.Goal)
		}
		workers = append(workers, w)
	}
	// On a start that is red already, validate blames nobody, and so gives no second attempt.
	if checks, _ := countKinds(items); checks > 0 && len(workers) == 1 {
		workers[0].Verification = text.Distinct(workers[0].Verification, r.settings.Validate)
	}
	return workers
}

// draft returns the plan that adds a commit for each of workers to target.
func (r *rules) draft(goal, target string, workers []plan.Worker) plan.Draft {
	doc := plan.Draft(*r.settings)
	doc.Goal, doc.Target, doc.Workers, doc.Land, doc.OnOverlap = goal, target, workers, plan.LandLocal, plan.OverlapWarn
	doc.RequiredOutputs, doc.Merge.OutputArtifacts, doc.Merge.History = []string{}, []string{}, plan.HistoryLinear
	doc.BarrierRules = plan.BarrierRules{OnFailure: plan.FailureDegrade} // what passes goes ahead
	return doc
}
