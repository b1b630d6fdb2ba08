package effects

import (
	"context"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/schedule"
)

func (w *world) survey(ctx context.Context) ([]schedule.Fact, error) {
	found := schedule.Surveyed{Branches: map[string]string{}}
	if len(w.Run.Jobs) == 0 { // the run has made no branch yet
		return []schedule.Fact{found}, ctx.Err()
	}
	prefix := git.BranchRef(w.Run.Plan.BranchPrefix + "/" + w.Run.ID + "/")
	listed, err := w.Repo.Git("for-each-ref", "--format=%(refname) %(objectname) %(worktreepath)%00", prefix).Line(ctx)
	if err != nil {
		return nil, err
	}
	for entry := range strings.SplitSeq(listed, "\x00") {
		switch fields := strings.SplitN(strings.TrimPrefix(strings.TrimPrefix(entry, "\n"), prefix), " ", 3); {
		case len(fields) < 3:
		case fields[0] == "integration":
			found.Integration = schedule.IntegrationBranch{Tip: fields[1], Checkout: fields[2]}
		default:
			found.Branches[fields[0]] = fields[1]
		}
	}
	if tip := found.Integration.Tip; tip != "" && tip != w.Run.Integration {
		if found.Integration.OnTarget, err = w.Repo.Holds(ctx, w.Run.Base.Commit, tip); err != nil {
			return nil, err
		}
	}
	for _, t := range w.Run.Tasks {
		if t.Spec.Branch != "" && len(t.Offered()) > 0 {
			if found.Branches[t.ID], err = w.Repo.CommitNamed(ctx, t.Spec.Branch); err != nil {
				return nil, err
			}
		}
	}
	return append(w.changedSettings(ctx), found), nil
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
