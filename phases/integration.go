package phases

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/schedule"
	"github.com/orch/orch/internal/text"
)

// publish points the integration branch at commit, unless a person is using it.
func (d *driver) publish(ctx context.Context, commit string) error {
	branch := d.run.IntegrationBranch()
	committed, checkout, err := d.inspectIntegration(ctx)
	switch {
	case err != nil, committed:
	case checkout != "":
		d.note(fmt.Sprintf("%s is checked out in %s, so it was not moved to the latest merged result", branch, checkout))
	default:
		err = d.repo.UpdateRefs(ctx, "orch: merge", git.RefUpdate{Ref: git.BranchRef(branch), New: commit})
	}
	if err == nil {
		d.record(schedule.Published{Commit: commit})
	}
	return err
}

// inspectIntegration finds out where the integration branch is checked out, and
// whether a person has committed to it, which it notes.
func (d *driver) inspectIntegration(ctx context.Context) (committed bool, checkout string, err error) {
	if d.run.Integration == "" {
		return false, "", nil
	}
	branch := d.run.IntegrationBranch()
	line, err := d.repo.Git("for-each-ref", "--format=%(objectname) %(worktreepath)", git.BranchRef(branch)).Line(ctx)
	tip, checkout, _ := strings.Cut(line, " ")
	merged := slices.ContainsFunc(d.run.Merges, func(m *schedule.Merge) bool { return m.Result.Commit == tip })
	if err != nil || tip == "" || tip == d.run.Integration || merged {
		return false, checkout, err
	}
	if onTarget, err := d.repo.IsAncestor(ctx, tip, d.run.Base.Commit); err != nil || onTarget {
		return false, checkout, err
	}
	d.note(fmt.Sprintf("%s has commits of yours, up to %s; they have passed no gate, so they stay there and do not land. `orch open ID` takes a fix through the gates",
		branch, text.ShortID(tip)))
	return true, checkout, nil
}
