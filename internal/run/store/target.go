package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/orch/orch/internal/forge"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/merge"
)

// Observe brings r in line with its target, for showing: a pull request that has
// been merged has landed, and work that was reset away or reverted has not. The
// journal stays as it is, so r must not be refreshed afterwards.
func (r *Run) Observe(ctx context.Context, repo *git.Repo) error {
	show := func(fact schedule.Fact) error { return r.Apply(schedule.Event{Time: r.UpdatedAt, Fact: fact}) }
	for {
		fact, err := r.FindChange(ctx, repo)
		if err != nil {
			return err
		}
		if fact == nil {
			break
		}
		if err := show(fact); err != nil {
			return err
		}
	}
	if r.Status != schedule.StatusLanded || len(r.Pushed) == 0 {
		return nil
	}
	h := history{repo: repo}
	if tips := r.targetTips(ctx, &h); len(tips) == 2 && slices.Contains(h.commits(ctx, git.Walk{From: tips[1:], Not: tips[:1]}), r.Base.Commit) {
		return show(schedule.Noted{Text: "the pull request has been merged; `git pull` brings it to your " + r.Plan.Target})
	}
	return h.err
}

// FindChange returns the first fact about the target that the run lacks, or nil:
// that its pull request has been merged, or that landed work has been lost.
func (r *Run) FindChange(ctx context.Context, repo *git.Repo) (schedule.Fact, error) {
	if r.Landing != nil || len(r.Running()) > 0 || r.Status == schedule.StatusUndone || len(r.Landings)+len(r.Pushed) == 0 {
		return nil, nil
	}
	h := history{repo: repo, merger: merge.Of(repo)}
	defer h.merger.Close() // it only reads
	tips := r.targetTips(ctx, &h)
	fact := r.findMerged(ctx, &h, tips)
	if fact == nil {
		fact = r.findLost(ctx, &h, tips)
	}
	if h.err != nil {
		return nil, fmt.Errorf("compare run %s with %s: %w", r.ID, r.Plan.Target, h.err)
	}
	return fact, nil
}

// targetTips returns where the target is: here and, for a run with a pull
// request, on the remote as last fetched. A branch that is gone has no tip.
func (r *Run) targetTips(ctx context.Context, h *history) []string {
	refs := []string{refname.Branch(r.Plan.Target)}
	if len(r.Pushed) > 0 {
		config, err := h.repo.Config(ctx)
		h.note(err)
		if remote, err := forge.Find(h.repo, config, r.Plan.Target); err == nil { // it may have been removed
			refs = append(refs, remote.TargetRef())
		}
	}
	tips, err := h.repo.Lookup(ctx, refs...)
	h.note(err)
	return slices.DeleteFunc(slices.Compact(tips), func(tip string) bool { return tip == "" })
}

// findMerged returns the landing of a pull request that has been merged, or nil.
func (r *Run) findMerged(ctx context.Context, h *history, tips []string) schedule.Fact {
	change, tasks := r.Proposal()
	if len(tasks) == 0 {
		return nil
	}
	for _, tip := range tips {
		if commit := h.arrival(ctx, tip, change, tasks...); commit != "" {
			return r.ProposalMerged(schedule.Snapshot{Commit: commit, Tree: h.tree(ctx, commit)})
		}
	}
	// What was added in review may have changed the very lines of the work.
	for _, head := range r.reviewedHeads(ctx, h, change.Commit) {
		for _, tip := range tips {
			fork, err := h.repo.MergeBase(ctx, tip, head)
			h.note(err)
			if commit := h.arrival(ctx, tip, job.Change{Base: cmp.Or(fork, change.Base), Commit: head}, tasks...); commit != "" {
				return r.ProposalMerged(schedule.Snapshot{Commit: commit, Tree: h.tree(ctx, commit)})
			}
		}
	}
	return nil
}

// reviewedHeads returns where the pull request's branch was last seen, by orch and by git, if that is past commit.
func (r *Run) reviewedHeads(ctx context.Context, h *history, commit string) []string {
	branch := r.ProposalBranch("")
	refs, err := h.repo.Refs(ctx, forge.FetchedRef(branch), refname.Remotes+"*/"+branch)
	h.note(err)
	heads := slices.Compact(slices.Sorted(maps.Values(refs)))
	return slices.DeleteFunc(heads, func(head string) bool { return head == commit || !h.holds(ctx, head, commit) })
}

// findLost returns the landed work that none of tips holds, or nil.
func (r *Run) findLost(ctx context.Context, h *history, tips []string) schedule.Fact {
	var lost schedule.Lost
	for _, delivery := range r.Deliveries() {
		for _, tip := range tips {
			delivery.Work = r.missingFrom(ctx, h, tip, delivery)
		}
		lost.Workers = append(lost.Workers, text.Each(delivery.Work, func(t *schedule.Task) string { return t.ID })...)
	}
	// There is no tip when, say, a feature branch has been merged and deleted.
	if len(lost.Workers) == 0 || len(tips) == 0 {
		return nil
	}
	return lost
}

// missingFrom returns the work of d that tip is without.
func (r *Run) missingFrom(ctx context.Context, h *history, tip string, d schedule.Delivery) []*schedule.Task {
	landed := d.To.Commit
	if tip == landed || len(d.Work) == 0 {
		return nil
	}
	if !h.exist(ctx, landed) {
		// Git has collected it. A rebase or a squash leaves the run's id in a message; a reset leaves nothing.
		if len(h.commits(ctx, git.Walk{From: []string{tip}, Saying: []string{"Orch-Run: " + r.ID}, Limit: 1})) > 0 {
			return nil
		}
		return d.Work
	}
	// What a later landing of the run's own did to the work is no loss.
	if last := r.Landings[len(r.Landings)-1].To.Commit; last != landed && h.holds(ctx, last, landed) {
		landed = last
	}
	changes, err := h.repo.Diff(ctx, landed, tip)
	h.note(err)
	changed := map[string]bool{}
	for _, c := range changes {
		changed[c.New.Path] = true
	}
	arrival := sync.OnceValue(func() string { return h.arrival(ctx, tip, job.Change{Base: d.From, Commit: d.To.Commit}, d.Work...) })
	return slices.DeleteFunc(slices.Clone(d.Work), func(t *schedule.Task) bool {
		touched := slices.ContainsFunc(t.Result().Files, func(f job.FileChange) bool { return changed[f.Path] })
		return !touched || h.stands(ctx, tip, arrival(), t)
	})
}
