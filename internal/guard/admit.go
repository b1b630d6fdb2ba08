package guard

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/merge"
)

// Admit finds the scope under which a run is to merge a branch, and those of
// the earlier tips that the branch is stacked on, which answer for themselves.
//
// A run holds a branch to one scope. If this one holds work that breaks another
// in a way that the run would not see, the error is [ErrRefused].
func Admit(ctx context.Context, repo *git.Repo, req Request, earlier []string) (s Subject, beneath []string, err error) {
	g, err := open(ctx, repo)
	if err != nil {
		return s, nil, err
	}
	defer g.close()
	if s, err = g.resolve(ctx, req); err != nil {
		return s, nil, err
	}
	if len(earlier) > 0 {
		lacked, err := g.repo.Commits(ctx, git.Walk{From: earlier, Not: []string{s.Inspect.Commit}})
		if err != nil {
			return s, nil, err
		}
		beneath = slices.DeleteFunc(slices.Clone(earlier), func(id string) bool { return slices.Contains(lacked, id) })
	}
	findings, err := g.trace(ctx, &s, req, beneath)
	if err == nil && len(findings) > 0 {
		s.Inspect.Exclude = slices.Concat(s.Inspect.Exclude, beneath)
		err = g.refuseUnseen(ctx, s, findings)
	}
	return s, beneath, err
}

// refuseUnseen fails for the findings that say more than the scope of s does.
func (g *guard) refuseUnseen(ctx context.Context, s Subject, findings []finding) error {
	own, err := g.gates.Inspect(ctx, s.Inspect)
	if err != nil {
		return err
	}
	var list strings.Builder
	for _, f := range beyond(own.Violations, findings) {
		f.Subject = s.Branch
		list.WriteString(describe(text.Screen{}, f))
	}
	if list.Len() == 0 {
		return nil
	}
	return fmt.Errorf("%w to merge anything.\n%sMend or leave out %s, or give it a scope with --allow", ErrRefused, &list, text.Line(s.Branch))
}

// trace looks at a subject as the hooks would if it were merged into its base,
// so that no other name for a commit escapes its scope. A subject with no scope
// takes that of the branch whose work it is. The findings are about the other
// work that it holds. The history of answered is left out.
func (g *guard) trace(ctx context.Context, s *Subject, req Request, answered []string) (findings []finding, err error) {
	if s.explicit {
		return nil, nil
	}
	m := move{branch: s.base.name(), old: s.base.tip, new: s.Inspect.Commit, named: g.fetched()}
	m.trusted = slices.Concat(g.trustedBy(ctx, g.protection(ctx), m.branch), s.Inspect.Exclude, answered)
	q := g.inquire(ctx, m, m.new)
	claims := q.claims(ctx)
	if name := g.nameIn(req.Branch); name != "" {
		claims = slices.Insert(claims, 0, claim{name: name, commit: m.new})
	}
	if q.inForce, err = g.rulesAt(ctx, m.old); err != nil {
		return nil, err
	}
	for _, c := range claims {
		if s.Source == "" && !c.task {
			q.inherit(ctx, s, c)
		}
		if s.Source != "" && !c.task && c.name == s.name {
			continue // the subject's own scope covers it
		}
		if f := q.judgeClaim(ctx, c); len(f.Violations) > 0 {
			f.Source += ", as it holds " + f.Subject
			findings = append(findings, f)
		}
	}
	return findings, q.err
}

// inherit gives s the scope of a claim on the whole of it.
func (q *inquiry) inherit(ctx context.Context, s *Subject, c claim) {
	if c, a := q.assignClaim(ctx, c); a.scope != nil && c.commit == q.move.new && len(q.othersWork(c)) == 0 && !q.borrowed(ctx, c) {
		s.name, a.source = c.name, a.source+", as the work of "+c.name
		q.note(q.assign(ctx, s, a, false))
	}
}

// beyond returns the findings that say more than a subject's own violations.
func beyond(own []merge.Violation, findings []finding) []finding {
	v := verdict{findings: []finding{{Violations: own}}}
	for _, f := range findings {
		v.add(f)
	}
	return v.findings[1:]
}
