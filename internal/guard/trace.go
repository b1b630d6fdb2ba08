package guard

import (
	"context"
	"slices"

	"github.com/orch/orch/merge"
)

// trace looks at a subject as the hooks would if it were merged into its base,
// so that no other name for a commit escapes its scope. A subject with no scope
// takes that of the branch whose work it is. The findings are about the other
// work that it holds. The history of answered is left out.
func (g *guard) trace(ctx context.Context, s *Subject, req Request, answered []string) ([]finding, error) {
	if s.explicit {
		return nil, nil
	}
	m := move{branch: s.base.name(), old: s.base.tip, new: s.Inspect.Commit, named: g.fetched()}
	m.trusted = slices.Concat(g.trustedBy(ctx, g.protection(ctx), m.branch), s.Inspect.Exclude, answered)
	gr, err := g.readGraph(ctx, []string{m.new}, append([]string{m.old}, m.trusted...))
	if err != nil {
		return nil, err
	}
	claims, err := g.claims(ctx, m, gr)
	if err != nil {
		return nil, err
	}
	if name := g.nameIn(req.Branch); name != "" {
		claims = slices.Insert(claims, 0, claim{name: name, commit: m.new})
	}
	r, err := g.rulesAt(ctx, m.old)
	if err != nil {
		return nil, err
	}
	var findings []finding
	for _, c := range claims {
		if s.Source == "" && !c.task {
			if err := g.inherit(ctx, s, m, gr, r, c); err != nil {
				return nil, err
			}
		}
		if s.Source != "" && !c.task && c.name == s.name {
			continue // the subject's own scope covers it
		}
		f, err := g.judgeClaim(ctx, m, gr, r, c, g.inspectHistory)
		if err != nil {
			return nil, err
		}
		if len(f.Violations) > 0 {
			f.Source += ", as it holds " + f.Subject
			findings = append(findings, f)
		}
	}
	return findings, nil
}

// inherit gives s the scope of a claim on the whole of it.
func (g *guard) inherit(ctx context.Context, s *Subject, m move, gr graph, r *rules, c claim) error {
	a, err := g.assignClaim(ctx, r, c, gr)
	if err != nil || a.scope == nil {
		return err
	}
	if c.commit == "" {
		c.commit, err = g.incomingPart(ctx, gr, c.holder)
	}
	if err != nil || c.commit != m.new {
		return err
	}
	if c.holder.ref != "" {
		if borrowed, err := g.borrowed(ctx, m, c); borrowed || err != nil {
			return err
		}
	}
	s.name, a.source = c.name, a.source+", as the work of "+c.name
	return g.assign(ctx, s, a, false)
}

// beyond returns the findings that say more than a subject's own violations.
func beyond(own []merge.Violation, findings []finding) []finding {
	v := verdict{findings: []finding{{Violations: own}}}
	for _, f := range findings {
		v.add(f)
	}
	return v.findings[1:]
}
