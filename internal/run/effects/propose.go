package effects

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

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

// propose pushes commit, or the parts of its stack, and opens or updates each pull request.
func (w *world) propose(ctx context.Context, commit string) (schedule.Proposed, error) {
	remote, err := forge.Find(w.Repo, w.Config, w.Run.Plan.Target)
	if err != nil {
		return schedule.Proposed{}, err
	}
	unpushed, err := w.unpushedIn(ctx, commit)
	if err != nil {
		return schedule.Proposed{}, err
	}
	if unpushed != "" {
		return schedule.Proposed{}, fmt.Errorf("the pull request would publish %s, which is on %s and not on %s: push that first, and run `orch land --pr`",
			text.ShortID(unpushed), w.Run.Plan.Target, remote.Target())
	}
	if w.Run.ProposedAs.Stack {
		return w.proposeStack(ctx, remote)
	}
	p := forge.Proposal{Branch: w.Run.ProposalBranch("")}
	p.Title, p.Body = report.PullRequest(w.Run.Run)
	return w.proposeBranch(ctx, remote, p, w.Run.PreparedPush("", commit))
}

func (w *world) proposeStack(ctx context.Context, remote *forge.Forge) (schedule.Proposed, error) {
	stack := w.Run.Stack
	if err := remote.CheckStacking(); err != nil && slices.ContainsFunc(stack, func(part schedule.Part) bool { return part.On != "" }) {
		return schedule.Proposed{}, err
	}
	all := schedule.Proposed{StackURLs: map[string]string{}}
	for _, part := range stack {
		p := forge.Proposal{Branch: w.Run.ProposalBranch(part.Worker), Base: w.Run.Plan.Target}
		if part.On != "" {
			p.Base = w.Run.ProposalBranch(part.On)
		}
		p.Title, p.Body = report.PartRequest(w.Run.Run, part, all.StackURLs[part.On])
		one, err := w.proposeBranch(ctx, remote, p, w.Run.PreparedPush(part.Worker, part.Head.Commit))
		if err != nil {
			return schedule.Proposed{}, err
		}
		all.StackURLs[part.Worker], all.URL = one.URL, cmp.Or(all.URL, one.URL)
		all.Detail = text.Join("\n", all.Detail, part.Worker+text.After(", on ", part.On)+": "+one.Detail)
	}
	return all, nil
}

func (w *world) proposeBranch(ctx context.Context, remote *forge.Forge, p forge.Proposal, push schedule.PushPrepared) (schedule.Proposed, error) {
	if err := w.push(ctx, remote, push); err != nil {
		return schedule.Proposed{}, fmt.Errorf("%w\n%s", err, workIsKept)
	}
	p.Draft, p.Retitle, p.TemplateFrom = w.Run.ProposedAs.Draft, w.asked.ProposeAs.Title != "", w.Run.Base.Commit
	pull, err := remote.Propose(ctx, p)
	unavailable, byHand := errors.AsType[*forge.UnavailableError](err)
	switch {
	case byHand:
		where := cmp.Or(text.After("at ", w.page(ctx, remote, p)), "from it into "+cmp.Or(p.Base, w.Run.Plan.Target))
		return schedule.Proposed{Detail: fmt.Sprintf("pushed %s to %s; %s, so open the pull request %s", p.Branch, remote.PushRemote, unavailable, where)}, nil
	case err != nil:
		return schedule.Proposed{}, fmt.Errorf("%w\n%s is pushed; try again with `orch land --pr`%s", err, p.Branch, text.After(", or open the pull request at ", w.page(ctx, remote, p)))
	case pull.Updated:
		return schedule.Proposed{URL: pull.URL, Detail: "updated the pull request " + pull.URL}, nil
	}
	return schedule.Proposed{URL: pull.URL, Detail: "opened the pull request " + pull.URL + text.After("\n", pull.Note)}, nil
}

// page is where a person opens p, or "". The page that the forge knows is for the target.
func (w *world) page(ctx context.Context, remote *forge.Forge, p forge.Proposal) string {
	if p.Base != "" && p.Base != w.Run.Plan.Target {
		return ""
	}
	return remote.Page(ctx, p.Branch)
}
