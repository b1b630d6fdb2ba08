package guard

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/merge"
)

// move is a protected branch about to go from one commit to another.
type move struct {
	branch   string
	old, new string
	// source is what a push names as its source.
	source string
	// trusted commits have been let into a protected branch already.
	trusted []string
	// named are the branches that the command itself names.
	named []claim
	// squashed and picked are commits whose changes new holds, but not they themselves.
	squashed []string
	picked   string
	onServer bool
}

// finding is the violations of one branch or task commit.
type finding struct {
	Subject    string
	Source     string
	Scope      merge.Scope
	Violations []merge.Violation
}

// verdict is what a move's incoming work amounts to.
type verdict struct {
	findings []finding
	// claimed says that the move brings in work from elsewhere at all.
	claimed bool
	// builtOnTrusted says that it also brings in trusted commits.
	builtOnTrusted bool
}

// inquiry finds out whose work some commits of a move are, and holds each part to its scope.
type inquiry struct {
	*guard
	graph
	move move
	// copied says that the move takes over the commits' changes, and not the commits.
	copied bool
	// inForce are the rules of the move's old commit, once they are needed.
	inForce *rules
	// err is the first failure. Once it is set, no answer counts.
	err error
}

// inquire starts on the commits that heads hold, and that m's branch has not let in.
func (g *guard) inquire(ctx context.Context, m move, heads ...string) *inquiry {
	ids, err := g.repo.Commits(ctx, git.Walk{From: heads, Not: append([]string{m.old}, m.trusted...), OldestFirst: true})
	commits := make([]git.Commit, len(ids))
	for i := 0; err == nil && i < len(ids); i++ {
		commits[i], err = g.objects.Commit(ctx, ids[i])
	}
	return &inquiry{guard: g, graph: newGraph(commits), move: m, err: err}
}

func (q *inquiry) note(err error) { q.err = cmp.Or(q.err, err) }

func (g *guard) judge(ctx context.Context, m move) (v verdict, err error) {
	q := g.inquire(ctx, m, m.new)
	v.builtOnTrusted = !q.has(m.new) || slices.ContainsFunc(q.commits, func(c git.Commit) bool {
		return slices.ContainsFunc(c.Parents, func(parent string) bool { return parent != m.old && !q.has(parent) })
	})
	switch err := q.judgeAll(ctx, &v); {
	case err != nil:
		return v, err
	case m.picked != "":
		q = g.inquire(ctx, m, m.picked)
		q.graph = newGraph(slices.DeleteFunc(q.commits, func(c git.Commit) bool { return c.ID != m.picked }))
	case len(m.squashed) > 0:
		q = g.inquire(ctx, m, m.squashed...)
	default:
		return v, nil
	}
	q.copied = true
	err = q.judgeAll(ctx, &v)
	return v, err
}

// judgeAll adds the findings of every claim to v.
func (q *inquiry) judgeAll(ctx context.Context, v *verdict) (err error) {
	claims := q.claims(ctx)
	if len(claims) == 0 {
		return q.err
	}
	// Only now are the rules needed, so an ordinary commit can mend broken ones.
	v.claimed = true
	if q.inForce, err = q.rulesAt(ctx, q.move.old); err != nil {
		return err
	}
	judged := map[claim]bool{}
	for _, c := range claims {
		if key := (claim{name: c.name, commit: c.commit, task: c.task}); !judged[key] {
			judged[key] = c.commit != ""
			v.add(q.judgeClaim(ctx, c))
		}
	}
	return q.err
}

func (q *inquiry) judgeClaim(ctx context.Context, c claim) finding {
	c, a := q.assignClaim(ctx, c)
	if a.scope == nil {
		return finding{}
	}
	f := finding{Subject: c.name, Source: a.source, Scope: *a.scope}
	opts := merge.InspectOptions{Base: q.move.old, Exclude: slices.Concat(q.move.trusted, q.othersWork(c)), Commit: c.commit, Scope: *a.scope, Squashed: q.copied}
	if c.task {
		f.Subject = "commit " + text.ShortID(c.commit)
	}
	if parents := q.byID[c.commit].Parents; c.task || c.commit == q.move.picked && len(parents) == 1 {
		opts.Base, opts.Exclude, opts.Single = parents[0], nil, true
	} else if a.task != nil {
		q.note(q.startFrom(ctx, &opts, a.task, false))
	}
	f.Violations = q.violations(ctx, f.Subject, opts)
	if len(f.Violations) == 0 || q.landed(c.commit) || q.borrowed(ctx, c) || q.err != nil {
		return finding{}
	}
	return f
}

// add keeps those of f's violations that are news.
func (v *verdict) add(f finding) {
	known := map[[2]string]bool{}
	for _, earlier := range v.findings {
		for _, violation := range earlier.Violations {
			known[[2]string{violation.Path, violation.Rule}] = true
		}
	}
	f.Violations = slices.DeleteFunc(f.Violations, func(violation merge.Violation) bool {
		key := [2]string{violation.Path, violation.Rule}
		seen := known[key]
		known[key] = true
		return seen
	})
	if len(f.Violations) > 0 {
		v.findings = append(v.findings, f)
	}
}

// violations checks work that is about to be part of the branch, and the merges
// that bring it in. Of copied work, it checks only what the copy takes over.
func (q *inquiry) violations(ctx context.Context, subject string, work merge.InspectOptions) []merge.Violation {
	merges := q.mergesOf(work.Commit)
	if !work.Single && !q.copied {
		// A push brings the protected branch's own commits too, beneath those of others.
		firstParents := text.Each(merges, func(c git.Commit) string { return c.Parents[0] })
		work.Exclude = slices.Concat(work.Exclude, q.pastTips(ctx, work.Commit), firstParents)
	}
	inspection, err := q.gates.Inspect(ctx, work)
	if err != nil {
		q.note(fmt.Errorf("inspect %s: %w", subject, err))
		return nil
	}
	if q.copied {
		return q.carried(ctx, q.move.old, q.move.new, inspection.Base, work)
	}
	for _, c := range merges {
		inspection.Violations = append(inspection.Violations, q.carried(ctx, c.Parents[0], c.ID, inspection.Base, work)...)
	}
	return inspection.Violations
}

// pastTips returns the incoming commits beneath tip at which the local branch
// of the protected name, or the default branch, has once stood.
func (q *inquiry) pastTips(ctx context.Context, tip string) (tips []string) {
	beneath := q.ancestry(q.byID[tip].Parents...)
	if len(beneath) == 0 {
		return nil
	}
	for _, p := range slices.Concat(q.positions(ctx, q.local(q.move.branch)), q.positions(ctx, q.defaultBranch)) {
		if beneath[p.commit] {
			tips = append(tips, p.commit)
		}
	}
	return tips
}

// carried returns the violations between the commits onto and result that come
// of merging the work since base. What a person adds by hand is their own.
func (q *inquiry) carried(ctx context.Context, onto, result, base string, work merge.InspectOptions) []merge.Violation {
	actual, err := q.compare(ctx, onto, result, work.Scope)
	q.note(err)
	if len(actual.Violations) == 0 {
		return nil
	}
	automatic, err := q.mergedPaths(ctx, merge.Options{Onto: onto, Commit: work.Commit, Base: base})
	q.note(err)
	for i := range actual.Violations {
		actual.Violations[i].Commit = work.Commit
	}
	return slices.DeleteFunc(actual.Violations, func(v merge.Violation) bool { return !automatic[v.Path] })
}

// mergedPaths returns the paths that git by itself changes, or stops at, in a merge.
func (g *guard) mergedPaths(ctx context.Context, opts merge.Options) (map[string]bool, error) {
	opts.DryRun = true
	merged, err := g.gates.Merge(ctx, opts)
	if err != nil {
		return nil, err
	}
	paths, err := g.changedPaths(ctx, opts.Onto, merged.Tree)
	for _, conflict := range merged.Conflicts {
		paths[conflict.Path] = true
	}
	return paths, err
}

// compare inspects the difference between a commit and any tree.
func (g *guard) compare(ctx context.Context, commit, tree string, scope merge.Scope) (merge.Inspection, error) {
	return g.gates.Inspect(ctx, merge.InspectOptions{Base: commit, Commit: commit, Tree: tree, Scope: scope})
}

func (g *guard) changedPaths(ctx context.Context, commit, tree string) (map[string]bool, error) {
	inspection, err := g.compare(ctx, commit, tree, merge.Scope{})
	paths := make(map[string]bool, len(inspection.Files))
	for _, file := range inspection.Files {
		paths[file.Path] = true
	}
	return paths, err
}
