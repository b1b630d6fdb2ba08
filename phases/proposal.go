package phases

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/orch/orch/internal/forge"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/report"
	"github.com/orch/orch/internal/schedule"
	"github.com/orch/orch/internal/text"
)

// proposes reports whether the result is to go to a pull request.
func (d *driver) proposes() bool {
	// Once a run has gone that way, only `orch land` moves the target after all.
	again := d.retry && d.continued() != nil && len(d.continued().Pushed) > 0
	return d.pullRequest || d.stored.Land == plan.LandPR || again
}

// findPushedTarget makes the remote's target the tip that a pull request's work
// is based, merged and validated on, so that it publishes nothing else.
func (d *driver) findPushedTarget(ctx context.Context) error {
	if !d.proposes() {
		return nil
	}
	remote, err := forge.Find(d.repo, d.config, d.stored.Target)
	if err != nil {
		return err
	}
	unfetched := remote.Fetch(ctx)
	pushed, err := d.snapshot(ctx, remote.TargetRef())
	if errors.Is(err, git.ErrNotFound) {
		return fmt.Errorf("a pull request starts from %s, which cannot be fetched; if it is not there yet, run `git push %s %s`: %w",
			remote.Target(), text.Word(remote.Remote), text.Word(d.stored.Target), cmp.Or(unfetched, err))
	} else if err != nil {
		return err
	}
	if unfetched != nil {
		d.warnings = append(d.warnings, remote.Target()+" could not be fetched, so the work is based on it as it was last fetched")
	}
	unpushed, err := remote.Unpushed(ctx)
	if len(unpushed) > 0 {
		d.warnings = append(d.warnings, fmt.Sprintf("the pull request is without %s of %s that %s lacks; to build on that, push it and run again: %s",
			text.Count(len(unpushed), "commit"), d.stored.Target, remote.Target(), text.List(unpushed, 10)))
	}
	d.tip = pushed
	return err
}

// unpushedIn returns the latest commit of the local target that commit holds
// and a pull request must not publish, or "".
func (d *driver) unpushedIn(ctx context.Context, commit string) (string, error) {
	if !d.proposes() {
		return "", nil
	}
	shared, err := d.mergeBase(ctx, git.BranchRef(d.stored.Target), commit)
	if err != nil || shared == "" {
		return "", err
	}
	if pushed, err := d.repo.IsAncestor(ctx, shared, d.tip.Commit); err != nil || pushed {
		return "", err
	}
	return shared, nil
}

// propose pushes commit as the integration branch, and opens or updates its pull request.
func (d *driver) propose(ctx context.Context, commit string) error {
	remote, err := forge.Find(d.repo, d.config, d.stored.Target)
	if err != nil {
		return err
	}
	unpushed, err := d.unpushedIn(ctx, commit)
	if err != nil {
		return err
	}
	if unpushed != "" {
		return fmt.Errorf("the pull request would publish %s, which is on %s and not on %s: push that first, and run `orch land --pr`",
			text.ShortID(unpushed), d.stored.Target, remote.Target())
	}
	d.record(schedule.Proposing{Commit: commit})
	if d.sync(); d.broke != nil {
		return d.broke
	}
	if err := remote.Push(ctx, d.run.IntegrationBranch(), commit, d.run.Pushed); err != nil {
		return fmt.Errorf("%w\nThe work is kept; try again with `orch land --pr`", err)
	}
	proposed, err := d.openPullRequest(ctx, remote)
	if err != nil {
		return fmt.Errorf("%w\n%s is pushed; try again with `orch land --pr`", err, d.run.IntegrationBranch())
	}
	d.record(proposed)
	return nil
}

func (d *driver) openPullRequest(ctx context.Context, remote *forge.Forge) (schedule.Proposed, error) {
	title, body, err := d.wordPullRequest()
	if err != nil {
		return schedule.Proposed{}, err
	}
	branch := d.run.IntegrationBranch()
	url, updated, err := remote.Propose(ctx, forge.PullRequest{Branch: branch, Title: title, Body: body})
	if unavailable, ok := errors.AsType[*forge.UnavailableError](err); ok {
		where := "from it into " + d.stored.Target
		if page := remote.Page(branch); page != "" {
			where = "at " + page
		}
		return schedule.Proposed{Detail: fmt.Sprintf("pushed %s to %s; %s, so open the pull request %s", branch, remote.PushRemote, unavailable, where)}, nil
	}
	if updated {
		return schedule.Proposed{URL: url, Detail: "updated the pull request " + url}, err
	}
	return schedule.Proposed{URL: url, Detail: "opened the pull request " + url}, err
}

// wordPullRequest describes the run as it will be once the pull request is open.
func (d *driver) wordPullRequest() (title, body string, err error) {
	run, state := *d.run.Run, *d.run.State
	run.State, state.Status = &state, schedule.StatusProposed
	return report.PullRequest(&run)
}
