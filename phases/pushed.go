package phases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/internal/forge"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/text"
)

// findPushedTarget makes the remote's target the tip that a pull request's work
// is based, merged and validated on, so that it publishes nothing else.
func (l *launch) findPushedTarget(ctx context.Context) error {
	l.asked.Propose = l.asked.Propose || l.plan.Land == plan.LandPR
	if !l.asked.Propose {
		return nil
	}
	if err := l.checkProposal(); err != nil {
		return err
	}
	remote, err := forge.Find(l.repo, l.config, l.plan.Target)
	if err != nil {
		return err
	}
	if err := l.checkBranches(ctx, remote); err != nil {
		return err
	}
	if l.asked.Invoked.Task != "" { // a colleague expects one commit for a task, and no merge
		l.plan.Merge.History = plan.HistoryLinear
	}
	unfetched := remote.Fetch(ctx)
	pushed, err := l.snapshot(ctx, remote.TargetRef())
	if errors.Is(err, git.ErrNotFound) {
		return fmt.Errorf("a pull request starts from %s, which cannot be fetched; if it is not there yet, run `git push %s %s`: %w",
			remote.Target(), text.Word(remote.Remote), text.Word(l.plan.Target), cmp.Or(unfetched, err))
	} else if err != nil {
		return err
	}
	if unfetched != nil {
		l.asked.Notes = append(l.asked.Notes, remote.Target()+" could not be fetched, so the work is based on it as it was last fetched")
	}
	unpushed, err := remote.Unpushed(ctx)
	if len(unpushed) > 0 {
		l.asked.Notes = append(l.asked.Notes, fmt.Sprintf("the pull request is without %s of %s that %s lacks; to build on that, push it and run again: %s",
			text.Count(len(unpushed), "commit"), l.plan.Target, remote.Target(), text.List(unpushed, 10)))
	}
	l.tip = pushed
	return err
}

// checkBranches refuses, before any work is done, a stack that cannot be, or a name that is
// taken. If the remote cannot be asked now, that is found when the branch is pushed.
func (l *launch) checkBranches(ctx context.Context, remote *forge.Forge) error {
	if l.continued != nil && len(l.continued.Pushed) > 0 {
		return nil
	}
	as := l.asked.ProposeAs.Or(l.plan.PullRequest)
	names := []string{as.Branch}
	if as.Stack {
		writers := slices.DeleteFunc(slices.Clone(l.plan.Workers), func(w plan.Worker) bool { return !w.Archetype.Writes() })
		stacked := func(w plan.Worker) bool {
			return slices.ContainsFunc(writers, func(other plan.Worker) bool { return slices.Contains(w.DependsOn, other.ID) })
		}
		if err := remote.CheckStacking(); err != nil && slices.ContainsFunc(writers, stacked) {
			return err
		}
		names = text.Each(writers, func(w plan.Worker) string { return as.Branch + "-" + w.ID })
	}
	if as.Branch == "" {
		return nil
	}
	for _, name := range names {
		branch, err := remote.Branch(ctx, remote.PushRemote, name)
		if err != nil {
			return err
		}
		if tip, _ := branch.Tip(ctx); tip != "" {
			return fmt.Errorf("%s has a branch %s already, which is left alone: give the pull request's branch another name", remote.PushRemote, name)
		}
	}
	return nil
}

// checkProposal refuses, before any work is done, a pull request that cannot be as it is asked for.
func (l *launch) checkProposal() error {
	asked := l.asked.ProposeAs
	switch branch := asked.Or(l.plan.PullRequest).Branch; {
	case branch == l.plan.Target:
		return fmt.Errorf("%s is the target, so it cannot be the pull request's branch too: name another", branch)
	case branch != "" && (!refname.Valid(refname.Branch(branch)) || strings.HasPrefix(branch, "-")):
		return fmt.Errorf("%q cannot name a branch: use letters, digits, - and /", branch)
	}
	run := l.continued
	if run == nil || run.ProposalURL == "" {
		return nil
	}
	if asked.Stack && !run.ProposedAs.Stack || asked.Branch != "" && asked.Branch != run.ProposedAs.Branch {
		return fmt.Errorf("run %s has the pull request %s already, and keeps to its branch: leave out --branch and --stack", run.Name(), run.ProposalURL)
	}
	return nil
}
