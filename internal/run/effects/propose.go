package effects

import (
	"context"
	"errors"
	"fmt"

	"github.com/orch/orch/internal/forge"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/text"
)

// unpushedIn returns the latest commit of the local target that commit holds
// and a pull request must not publish, or "".
func (w *world) unpushedIn(ctx context.Context, commit string) (string, error) {
	if !w.asked.Propose {
		return "", nil
	}
	shared, err := w.Repo.MergeBase(ctx, refname.Branch(w.Run.Plan.Target), commit)
	if shared == "" {
		return "", err
	}
	pushed, err := w.Repo.IsAncestor(ctx, shared, w.asked.Target)
	if pushed {
		return "", nil
	}
	return shared, err
}

// propose pushes commit as the integration branch, and opens or updates its pull request.
func (w *world) propose(ctx context.Context, commit string) (proposed schedule.Proposed, err error) {
	remote, err := forge.Find(w.Repo, w.Config, w.Run.Plan.Target)
	if err != nil {
		return proposed, err
	}
	unpushed, err := w.unpushedIn(ctx, commit)
	if err != nil {
		return proposed, err
	}
	if unpushed != "" {
		return proposed, fmt.Errorf("the pull request would publish %s, which is on %s and not on %s: push that first, and run `orch land --pr`",
			text.ShortID(unpushed), w.Run.Plan.Target, remote.Target())
	}
	if err := w.push(ctx, remote, w.Run.IntegrationBranch(), commit); err != nil {
		return proposed, fmt.Errorf("%w\nThe work is kept; try again with `orch land --pr`", err)
	}
	if proposed, err = w.openPullRequest(ctx, remote); err != nil {
		byHand := text.After(", or open the pull request at ", remote.Page(ctx, w.Run.IntegrationBranch()))
		return proposed, fmt.Errorf("%w\n%s is pushed; try again with `orch land --pr`%s", err, w.Run.IntegrationBranch(), byHand)
	}
	return proposed, nil
}

func (w *world) openPullRequest(ctx context.Context, remote *forge.Forge) (schedule.Proposed, error) {
	title, body, err := w.wordPullRequest()
	if err != nil {
		return schedule.Proposed{}, err
	}
	branch := w.Run.IntegrationBranch()
	url, updated, err := remote.Propose(ctx, forge.PullRequest{Branch: branch, Title: title, Body: body})
	if unavailable, ok := errors.AsType[*forge.UnavailableError](err); ok {
		where := "from it into " + w.Run.Plan.Target
		if page := remote.Page(ctx, branch); page != "" {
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
func (w *world) wordPullRequest() (title, body string, err error) {
	run, state := *w.Run.Run, *w.Run.State
	run.State, state.Status = &state, schedule.StatusProposed
	return report.PullRequest(&run)
}
