package phases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
