package effects

import (
	"context"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/text"
)

func (w *world) survey(ctx context.Context) ([]schedule.Fact, error) {
	found := schedule.Surveyed{Branches: map[string]string{}}
	if len(w.Run.Jobs) == 0 { // the run has made no branch yet
		return []schedule.Fact{found}, ctx.Err()
	}
	prefix := refname.Branch(w.Run.Plan.BranchPrefix + "/" + w.Run.ID + "/")
	refs, err := w.Repo.Refs(ctx, prefix)
	if err != nil {
		return nil, err
	}
	for ref, tip := range refs {
		found.Branches[strings.TrimPrefix(ref, prefix)] = tip
	}
	integration := refname.Branch(w.Run.IntegrationBranch())
	found.Integration.Tip = refs[integration]
	if found.Integration.Checkout, err = w.Repo.CheckedOutIn(ctx, integration); err != nil {
		return nil, err
	}
	if tip := found.Integration.Tip; tip != "" && tip != w.Run.Integration {
		if found.Integration.OnTarget, err = w.Repo.Holds(ctx, w.Run.Base.Commit, tip); err != nil {
			return nil, err
		}
	}
	adopted := slices.DeleteFunc(slices.Clone(w.Run.Tasks), func(t *schedule.Task) bool { return t.Spec.Branch == "" })
	tips, err := w.Repo.Lookup(ctx, text.Each(adopted, func(t *schedule.Task) string { return refname.Branch(t.Spec.Branch) })...)
	if err != nil {
		return nil, err
	}
	for i, t := range adopted {
		found.Branches[t.ID] = tips[i]
	}
	return append(w.changedSettings(ctx), found), ctx.Err() // or an interruption would pass for a change
}

func (w *world) findPruned(ctx context.Context) (schedule.PrunedFound, error) {
	var pruned schedule.PrunedFound
	commits := w.Run.Commits()
	found, err := w.Repo.Lookup(ctx, commits...)
	for i, id := range found {
		if id == "" {
			pruned.Commits = append(pruned.Commits, commits[i])
		}
	}
	return pruned, err
}
