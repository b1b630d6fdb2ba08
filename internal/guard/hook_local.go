package guard

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/text"
)

// transaction judges the moves of local branches that git has prepared.
func (h hook) transaction(ctx context.Context, moves []move) error {
	protections := []protection{h.protected}
	for _, m := range moves {
		if h.local(m.branch).tip == m.new {
			continue
		}
		if m.branch == h.defaultBranch.name() {
			next, _ := h.protectionAt(ctx, m.new)
			protections = append(protections, next)
		}
		m.old = cmp.Or(h.local(m.branch).tip, h.defaultBranch.tip)
		if h.protected.covers(m.branch) && m.old != "" && !switchedOff() {
			if err := h.admitLocal(ctx, m); err != nil {
				return err
			}
		}
	}
	if os.Getenv("ORCH_HOOK_SCRIPT") != "" {
		_ = h.writeWatchList(protections...) // without it, the script starts orch more often
	}
	return nil
}

// commit judges the commit that git is about to make.
func (h hook) commit(ctx context.Context) error {
	merging := h.mergeHeads()
	if len(merging) == 0 {
		// Git writes MERGE_HEAD only after the pre-merge-commit hook.
		merging = text.Each(h.mergeArguments(), func(c claim) string { return c.commit })
	}
	if !h.current.isLocal() || !h.protected.covers(h.current.name()) {
		return nil
	}
	tree, err := h.checkout.WriteTree(ctx)
	if err != nil {
		return err
	}
	commit, err := h.provisional(ctx, tree, append([]string{h.current.tip}, merging...))
	if err != nil {
		return err
	}
	return h.admitLocal(ctx, move{branch: h.current.name(), old: h.current.tip, new: commit})
}

// admitLocal judges a move of a local branch, and sees to the checkout if it says no.
func (h hook) admitLocal(ctx context.Context, m move) error {
	m.trusted = h.trustedBy(ctx, h.protected, m.branch)
	m.named = append(h.mergeArguments(), h.fetched()...)
	commit, err := h.objects.Commit(ctx, m.new)
	old, oldErr := h.objects.Commit(ctx, m.old)
	if err := cmp.Or(err, oldErr); err != nil {
		return err
	}
	// What git commit makes, with or without --amend.
	ordinary := h.current.name() == m.branch && (slices.Equal(commit.Parents, []string{m.old}) || slices.Equal(commit.Parents, old.Parents))
	if ordinary {
		if m.squashed, m.picked, err = h.copiedCommits(ctx); err != nil {
			return err
		}
	}
	v, err := h.judge(ctx, m)
	if err == nil && ordinary && !v.claimed {
		if last, ok := h.leftStaged(ctx, m); ok {
			return h.refuse(m, last.Findings, nil, last.Advice)
		}
	}
	if err == nil && len(v.findings) == 0 {
		h.warn(ctx, m, v)
		return nil
	}
	advice := h.restore(ctx, m)
	h.remember(refusal{Old: m.old, New: m.new, Findings: v.findings, Advice: advice})
	if advice != "" { // git has been at the checkout
		advice += h.overwritten(ctx, m)
	}
	return h.refuse(m, v.findings, err, advice)
}

// mergeArguments are the branches that a git merge in progress was given.
func (h hook) mergeArguments() (named []claim) {
	for _, pair := range os.Environ() {
		if rest, ok := strings.CutPrefix(pair, "GITHEAD_"); ok {
			commit, argument, _ := strings.Cut(rest, "=")
			named = append(named, claim{name: h.nameIn(argument), commit: commit})
		}
	}
	return named
}

// nameIn returns the name of the branch that a revision starts from, or "".
func (g *guard) nameIn(revision string) string { return g.find(startOf(revision)).name() }

// startOf returns a revision less the steps that it takes back through history.
func startOf(revision string) string {
	if i := strings.IndexAny(revision, "~^"); i >= 0 {
		return revision[:i]
	}
	return revision
}

// fetched are the branches that the last fetch marked for merging. After a pull
// from a URL, nothing else knows their names.
func (g *guard) fetched() (named []claim) {
	for line := range strings.Lines(g.repo.State("FETCH_HEAD")) {
		if commit, rest, ok := strings.Cut(line, "\t\tbranch '"); ok {
			name, _, _ := strings.Cut(rest, "' of ")
			named = append(named, claim{name: name, commit: commit})
		}
	}
	return named
}

// copiedCommits returns the sources of a squash or a cherry-pick in progress.
func (h hook) copiedCommits(ctx context.Context) (squashed []string, picked string, err error) {
	for line := range strings.Lines(h.repo.State("SQUASH_MSG")) {
		if fields := strings.Fields(line); strings.HasPrefix(line, "commit ") && len(fields) > 1 {
			squashed = append(squashed, fields[1])
		}
	}
	pick, err := h.objects.Commit(ctx, "CHERRY_PICK_HEAD")
	if errors.Is(err, git.ErrNotFound) {
		err = nil
	}
	return squashed, pick.ID, err
}
