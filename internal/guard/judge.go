package guard

import (
	"context"
	"fmt"
	"slices"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/merge"
)

// move is a protected branch about to go from one commit to another.
type move struct {
	branch   string
	old, new string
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

func (g *guard) judge(ctx context.Context, m move) (v verdict, err error) {
	known := append([]string{m.old}, m.trusted...)
	history, err := g.readGraph(ctx, []string{m.new}, known)
	if err != nil {
		return v, err
	}
	v.builtOnTrusted = !history.has(m.new) || slices.ContainsFunc(history.commits, func(c git.Commit) bool {
		return slices.ContainsFunc(c.Parents, func(parent string) bool { return parent != m.old && !history.has(parent) })
	})
	if err := g.judgeGraph(ctx, m, history, &v, g.inspectHistory); err != nil {
		return v, err
	}
	sources := m.squashed
	if m.picked != "" {
		sources = []string{m.picked}
	}
	if len(sources) == 0 {
		return v, nil
	}
	copied, err := g.readGraph(ctx, sources, known)
	if err != nil {
		return v, err
	}
	if m.picked != "" {
		copied = newGraph(slices.DeleteFunc(copied.commits, func(c git.Commit) bool { return c.ID != m.picked }))
	}
	return v, g.judgeGraph(ctx, m, copied, &v, g.inspectCopy)
}

// inspector finds the violations in the work that opts describe.
type inspector func(ctx context.Context, m move, gr graph, opts merge.InspectOptions) ([]merge.Violation, error)

func (g *guard) judgeGraph(ctx context.Context, m move, gr graph, v *verdict, inspect inspector) error {
	claims, err := g.claims(ctx, m, gr)
	if err != nil || len(claims) == 0 {
		return err
	}
	// Only now are the rules needed, so an ordinary commit can mend broken ones.
	v.claimed = true
	r, err := g.rulesAt(ctx, m.old)
	if err != nil {
		return err
	}
	judged := map[claim]bool{}
	for _, c := range claims {
		key := claim{name: c.name, commit: c.commit, task: c.task}
		if judged[key] {
			continue
		}
		judged[key] = c.commit != ""
		f, err := g.judgeClaim(ctx, m, gr, r, c, inspect)
		if err != nil {
			return err
		}
		v.add(f)
	}
	return nil
}

func (g *guard) judgeClaim(ctx context.Context, m move, gr graph, r *rules, c claim, inspect inspector) (finding, error) {
	a, err := g.assignClaim(ctx, r, c, gr)
	if err != nil || a.scope == nil {
		return finding{}, err
	}
	if c.commit == "" {
		if c.commit, err = g.incomingPart(ctx, gr, c.holder); err != nil || c.commit == "" {
			return finding{}, err
		}
	}
	f := finding{Subject: c.name, Source: a.source, Scope: *a.scope}
	opts := merge.InspectOptions{Base: m.old, Exclude: m.trusted, Commit: c.commit, Scope: *a.scope}
	if c.task {
		f.Subject = "task commit " + text.ShortID(c.commit)
	}
	if parents := gr.byID[c.commit].Parents; c.task || c.commit == m.picked && len(parents) == 1 {
		opts.Base, opts.Exclude, opts.Single = parents[0], nil, true
	} else if a.worker != nil {
		if err := g.startFrom(ctx, &opts, a.worker, false); err != nil {
			return finding{}, err
		}
	}
	if f.Violations, err = inspect(ctx, m, gr, opts); err != nil {
		return finding{}, fmt.Errorf("inspect %s: %w", f.Subject, err)
	}
	if len(f.Violations) > 0 {
		if landed, err := g.landedIn(gr, c.commit); landed || err != nil {
			return finding{}, err
		}
	}
	if len(f.Violations) > 0 && c.holder.ref != "" {
		if borrowed, err := g.borrowed(ctx, m, c); borrowed || err != nil {
			return finding{}, err
		}
	}
	return f, nil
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

// inspectHistory checks commits that are about to be part of the branch, and the
// merges that bring them in.
func (g *guard) inspectHistory(ctx context.Context, m move, gr graph, opts merge.InspectOptions) ([]merge.Violation, error) {
	merges := gr.mergesOf(opts.Commit)
	if !opts.Single {
		// A push brings the protected branch's own commits too, beneath those of others.
		past, err := g.pastTips(ctx, m, gr, opts.Commit)
		if err != nil {
			return nil, err
		}
		opts.Exclude = slices.Concat(opts.Exclude, past)
		for _, c := range merges {
			opts.Exclude = append(opts.Exclude, c.Parents[0])
		}
	}
	inspection, err := g.gates.Inspect(ctx, opts)
	for i := 0; err == nil && i < len(merges); i++ {
		var carried []merge.Violation
		carried, err = g.carried(ctx, merges[i].Parents[0], merges[i].ID, inspection.Base, opts)
		inspection.Violations = append(inspection.Violations, carried...)
	}
	return inspection.Violations, err
}

// pastTips returns the incoming commits beneath tip at which the local branch
// of the protected name, or the default branch, has once stood.
func (g *guard) pastTips(ctx context.Context, m move, gr graph, tip string) ([]string, error) {
	beneath := gr.ancestry(gr.byID[tip].Parents...)
	var tips []string
	for _, b := range []branch{g.branches[refname.Branch(m.branch)], g.defaultBranch} {
		if len(beneath) == 0 {
			break
		}
		entries, err := g.reflog(ctx, b)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if beneath[e.Commit] {
				tips = append(tips, e.Commit)
			}
		}
	}
	return tips, nil
}

// inspectCopy checks what a squash or a cherry-pick takes over.
func (g *guard) inspectCopy(ctx context.Context, m move, _ graph, opts merge.InspectOptions) ([]merge.Violation, error) {
	opts.Squashed = true
	inspection, err := g.gates.Inspect(ctx, opts)
	if err != nil {
		return nil, err
	}
	return g.carried(ctx, m.old, m.new, inspection.Base, opts)
}

// carried returns the violations between the commits onto and result that come
// of merging the work since base. What a person adds by hand is their own.
func (g *guard) carried(ctx context.Context, onto, result, base string, work merge.InspectOptions) ([]merge.Violation, error) {
	actual, err := g.compare(ctx, onto, result, work.Scope)
	if err != nil || len(actual.Violations) == 0 {
		return nil, err
	}
	automatic, err := g.mergedPaths(ctx, merge.Options{Onto: onto, Commit: work.Commit, Base: base})
	for i := range actual.Violations {
		actual.Violations[i].Commit = work.Commit
	}
	return slices.DeleteFunc(actual.Violations, func(v merge.Violation) bool { return !automatic[v.Path] }), err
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
