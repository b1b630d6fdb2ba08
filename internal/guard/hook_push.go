package guard

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/orch/orch/internal/git/refname"
)

// push judges the moves that are about to be sent to a remote.
func (h hook) push(ctx context.Context, remote string, moves []move) (err error) {
	for _, m := range moves {
		if h.protected.covers(m.branch) {
			err = errors.Join(err, h.admitPush(ctx, remote, m))
		}
	}
	return err
}

func (h hook) admitPush(ctx context.Context, remote string, m move) error {
	commit, err := h.objects.Commit(ctx, m.new)
	if err != nil {
		return err
	}
	theirs := refname.Remote(remote, "")
	// The remote's branch may be new, or at a commit that has not been fetched.
	if _, err := h.objects.Commit(ctx, m.old); err != nil {
		m.old = cmp.Or(h.branches[theirs+m.branch].tip, h.branches[theirs+h.defaultBranch.name()].tip, h.defaultBranch.tip)
	}
	if m.old == "" {
		return nil
	}
	m.new, m.named = commit.ID, []claim{{name: h.nameIn(m.source), commit: commit.ID}}
	m.trusted = h.trusted(ctx, h.protected, func(b branch) bool {
		return strings.HasPrefix(b.ref, theirs) || strings.HasPrefix(b.ref, refname.Remote("origin", ""))
	})
	v, err := h.judge(ctx, m)
	return h.refuse(m, v.findings, err, "Nothing was pushed.")
}

// receive judges the moves that have been pushed to this repository.
func (h hook) receive(ctx context.Context, moves []move) error {
	if h.defaultBranch.ref == "" {
		return nil
	}
	var refusals []error
	for _, m := range moves {
		m.old = cmp.Or(h.local(m.branch).tip, h.defaultBranch.tip)
		var v verdict
		var err error
		if h.protected.covers(m.branch) {
			m.trusted = h.trusted(ctx, h.protected, branch.isLocal)
			v, err = h.judge(ctx, m)
		} else {
			v, err = h.judgeGuarded(ctx, m, moves)
		}
		refusals = append(refusals, h.refuse(m, v.findings, err, ""))
	}
	return errors.Join(refusals...)
}

// judgeGuarded holds a branch that is pushed to a server to its own scope.
func (h hook) judgeGuarded(ctx context.Context, m move, push []move) (v verdict, err error) {
	s, err := h.resolve(ctx, Request{Branch: m.new, As: m.branch, GuardedOnly: true})
	if err != nil {
		return v, err
	}
	if s.Source == "" {
		return v, nil
	}
	s.Inspect.Exclude = append(s.Inspect.Exclude, h.trusted(ctx, h.protected, branch.isLocal)...)
	for _, other := range push {
		if !h.protected.covers(other.branch) {
			continue
		}
		if merged, err := h.repo.IsAncestor(ctx, m.new, other.new); err != nil {
			return v, err
		} else if !merged {
			s.Inspect.Exclude = append(s.Inspect.Exclude, other.new)
		}
	}
	inspection, err := h.gates.Inspect(ctx, s.Inspect)
	v.add(finding{m.branch, s.Source, s.Inspect.Scope, inspection.Violations})
	return v, err
}
