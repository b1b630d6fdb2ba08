package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/orch/orch/internal/git/refname"
)

// push takes lines of "source id ref old".
func (h hook) push(ctx context.Context, remote string, lines [][]string) error {
	if ref := os.Getenv("PRE_COMMIT_REMOTE_BRANCH"); len(lines) == 0 && ref != "" {
		// The pre-commit framework reads git's input itself, and passes this on.
		source := os.Getenv("PRE_COMMIT_LOCAL_BRANCH")
		lines = [][]string{{source, cmp.Or(os.Getenv("PRE_COMMIT_TO_REF"), source), ref, ""}}
	}
	var refusals []error
	for _, fields := range lines {
		if len(fields) < 4 {
			return fmt.Errorf("cannot read %q as a ref to push", fields)
		}
		last := len(fields) - 1 // the source is as it was typed, spaces and all
		if name, ok := update(fields[last-1], fields[last-2]); ok && h.protected.covers(name) {
			refusals = append(refusals, h.admitPush(ctx, remote, fields[0], move{branch: name, old: fields[last], new: fields[last-2]}))
		}
	}
	return errors.Join(refusals...)
}

func (h hook) admitPush(ctx context.Context, remote, source string, m move) error {
	commit, err := h.objects.Commit(ctx, m.new)
	if err != nil {
		return err
	}
	theirs := refname.Remote(remote, "")
	// The remote's branch may be new, or at a commit that has not been fetched.
	if _, err := h.objects.Commit(ctx, m.old); isNothing(m.old) || err != nil {
		m.old = cmp.Or(h.branches[theirs+m.branch].tip, h.branches[theirs+h.defaultBranch.name()].tip, h.defaultBranch.tip)
	}
	if m.old == "" {
		return nil
	}
	m.new, m.named = commit.ID, []claim{{name: h.nameIn(source), commit: commit.ID}}
	m.trusted = h.trusted(ctx, h.protected, func(b branch) bool {
		return strings.HasPrefix(b.ref, theirs) || strings.HasPrefix(b.ref, refname.Remote("origin", ""))
	})
	v, err := h.judge(ctx, m)
	if err != nil || len(v.findings) > 0 {
		return h.refuse(m, v.findings, err, "Nothing was pushed.")
	}
	return nil
}

// receive takes lines of "old new ref".
func (h hook) receive(ctx context.Context, lines [][]string) error {
	var moves []move
	for _, fields := range lines {
		if len(fields) != 3 {
			return fmt.Errorf("cannot read %q as a ref's update", fields)
		}
		if name, ok := update(fields[2], fields[1]); ok && h.defaultBranch.ref != "" {
			moves = append(moves, move{branch: name, old: cmp.Or(h.branches[fields[2]].tip, h.defaultBranch.tip), new: fields[1], onServer: true})
		}
	}
	var refusals []error
	for _, m := range moves {
		var v verdict
		var err error
		if h.protected.covers(m.branch) {
			m.trusted = h.trusted(ctx, h.protected, branch.isLocal)
			v, err = h.judge(ctx, m)
		} else {
			v, err = h.judgeGuarded(ctx, m, moves)
		}
		if err != nil || len(v.findings) > 0 {
			refusals = append(refusals, h.refuse(m, v.findings, err, ""))
		}
	}
	return errors.Join(refusals...)
}

// judgeGuarded holds a branch that is pushed to a server to its own scope.
func (h hook) judgeGuarded(ctx context.Context, m move, push []move) (v verdict, err error) {
	s, err := h.resolve(ctx, Request{Branch: m.new, As: m.branch})
	if err != nil || s.Source == "" {
		return v, err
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
