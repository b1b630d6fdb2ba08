package store

import (
	"context"
	"slices"

	"github.com/orch/orch/internal/forge"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/run/schedule"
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
	tips, err := r.targetTips(ctx, repo)
	if err != nil || len(tips) < 2 {
		return err
	}
	unpulled, err := repo.Commits(ctx, git.Walk{From: tips[1:2], Not: tips[:1]})
	if err != nil || !slices.Contains(unpulled, r.Base.Commit) {
		return err
	}
	return show(schedule.Noted{Text: "the pull request has been merged; `git pull` brings it to your " + r.Plan.Target})
}

// FindChange returns the first fact about the target that the run lacks, or nil:
// that its pull request has been merged, or that landed work has been lost.
func (r *Run) FindChange(ctx context.Context, repo *git.Repo) (schedule.Fact, error) {
	if r.Landing != nil || len(r.Running()) > 0 || r.Status == schedule.StatusUndone || len(r.Landings)+len(r.Pushed) == 0 {
		return nil, nil
	}
	tips, err := r.targetTips(ctx, repo)
	if err != nil {
		return nil, err
	}
	h := history{repo: repo}
	defer h.close()
	merged, err := r.findMerged(ctx, &h, tips)
	if err != nil {
		return nil, err
	}
	if merged != nil {
		return merged, nil
	}
	return r.findLost(ctx, &h, tips)
}

// targetTips returns where the target is: here and, for a run with a pull
// request, on the remote as last fetched. A branch that is gone has no tip.
func (r *Run) targetTips(ctx context.Context, repo *git.Repo) ([]string, error) {
	refs := []string{refname.Branch(r.Plan.Target)}
	if len(r.Pushed) > 0 {
		config, err := repo.Config(ctx)
		if err != nil {
			return nil, err
		}
		if remote, err := forge.Find(repo, config, r.Plan.Target); err == nil { // it may have been removed
			refs = append(refs, remote.TargetRef())
		}
	}
	tips, err := repo.Lookup(ctx, refs...)
	return slices.DeleteFunc(slices.Compact(tips), func(tip string) bool { return tip == "" }), err
}

// findMerged returns the landing of a pull request that has been merged, or nil.
func (r *Run) findMerged(ctx context.Context, h *history, tips []string) (schedule.Fact, error) {
	change, workers := r.Proposal()
	if len(workers) == 0 {
		return nil, nil
	}
	for _, tip := range tips {
		commit, err := h.arrival(ctx, tip, change, pathsOf(workers...))
		if err != nil {
			return nil, err
		}
		if commit != "" {
			tree, err := h.repo.Resolve(ctx, commit+"^{tree}")
			return r.ProposalMerged(schedule.Snapshot{Commit: commit, Tree: tree}), err
		}
	}
	return nil, nil
}

// findLost returns the landed work that none of tips holds, or nil.
func (r *Run) findLost(ctx context.Context, h *history, tips []string) (schedule.Fact, error) {
	if len(tips) == 0 { // as when a feature branch has been merged and deleted
		return nil, nil
	}
	var lost schedule.Lost
	for _, delivery := range r.Deliveries() {
		for _, tip := range tips {
			var err error
			if delivery.Work, err = r.missingFrom(ctx, h, tip, delivery); err != nil {
				return nil, err
			}
		}
		for _, w := range delivery.Work {
			lost.Workers = append(lost.Workers, w.ID)
		}
	}
	if len(lost.Workers) == 0 {
		return nil, nil
	}
	return lost, nil
}

// missingFrom returns the work of d that tip is without.
func (r *Run) missingFrom(ctx context.Context, h *history, tip string, d schedule.Delivery) ([]*schedule.Task, error) {
	if tip == d.To.Commit || len(d.Work) == 0 {
		return nil, nil
	}
	exists, err := h.exist(ctx, d.To.Commit)
	if err != nil {
		return nil, err
	}
	if !exists {
		return r.unlessNamed(ctx, h, tip, d.Work)
	}
	// What a later landing of the run's own did to the work is no loss.
	landed := d.To.Commit
	if last := r.Landings[len(r.Landings)-1].To.Commit; last != landed {
		if builtOn, err := h.repo.Holds(ctx, last, landed); err != nil {
			return nil, err
		} else if builtOn {
			landed = last
		}
	}
	changed, err := h.changed(ctx, landed, tip)
	if err != nil {
		return nil, err
	}
	touched := slices.DeleteFunc(slices.Clone(d.Work), func(w *schedule.Task) bool {
		return !slices.ContainsFunc(pathsOf(w), func(path string) bool { return changed[path] })
	})
	if len(touched) == 0 {
		return nil, nil
	}
	return h.missing(ctx, tip, d, touched)
}

// unlessNamed judges work whose commits git has collected. A rebase or a squash
// leaves the run's id in a message; a reset leaves nothing.
func (r *Run) unlessNamed(ctx context.Context, h *history, tip string, work []*schedule.Task) ([]*schedule.Task, error) {
	named, err := h.repo.Commits(ctx, git.Walk{From: []string{tip}, Saying: []string{"Orch-Run: " + r.ID}, Limit: 1})
	if len(named) > 0 {
		return nil, err
	}
	return work, err
}

func pathsOf(workers ...*schedule.Task) []string {
	var paths []string
	for _, w := range workers {
		for _, f := range w.Result().Files {
			paths = append(paths, f.Path)
		}
	}
	return paths
}
