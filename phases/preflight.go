package phases

import (
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/job/agent"
	"github.com/orch/orch/internal/job/local"
	"github.com/orch/orch/internal/run/schedule"
)

// preflight proves, before anything is created, that the run will be able to
// commit and to land.
func (l *launch) preflight(ctx context.Context) (err error) {
	if depth, limit := local.Depth(l.repo), l.plan.Budgets.MaxDepth; depth >= limit {
		return fmt.Errorf("this run's workers would be at depth %d, past budgets.max_depth (%d): a worker cannot start a run in its own repository unless you raise it", depth+1, limit)
	}
	if err := l.repo.CheckVersion(ctx); err != nil {
		return err
	}
	if err := l.findTarget(ctx); err != nil {
		return err
	}
	if l.config, err = l.repo.Config(ctx); err != nil {
		return err
	}
	if err := l.findPushedTarget(ctx); err != nil {
		return err
	}
	return errors.Join(
		l.repo.CheckCommit(ctx, l.tip.Tree, l.config),
		l.checkBranchPrefix(ctx),
		l.findAdoptedBranches(ctx),
		l.pinReads(ctx),
		l.checkAgents(ctx),
	)
}

// checkAgents leaves it to other machines to have the agents that they run.
func (l *launch) checkAgents(ctx context.Context) error {
	if l.plan.Remote.Git != "" {
		return nil
	}
	whole := l.plan
	if l.continued != nil && !l.asked.DropAdded {
		whole = l.continued.WithAdded(l.plan)
	}
	return agent.Preflight(ctx, whole)
}

func (l *launch) findTarget(ctx context.Context) (err error) {
	target := refname.Short(l.plan.Target)
	named := target != ""
	if !named {
		if target, err = l.repo.CurrentBranch(ctx); err != nil {
			return err
		}
	}
	if target == "" {
		return errors.New("HEAD is detached, so there is no branch to land on: run `git switch BRANCH`, or set `target` in the plan")
	}
	l.plan.Target = target
	l.tip, err = l.snapshot(ctx, refname.Branch(target))
	switch {
	case errors.Is(err, git.ErrNotFound) && l.asked.Invoked.RoundOf != 0:
		return l.asked.Invoked.RoundEnded()
	case errors.Is(err, git.ErrNotFound) && named:
		return fmt.Errorf("the target %q is not a local branch with a commit: make it with `git branch %[1]s`, or correct `target`", target)
	case errors.Is(err, git.ErrNotFound):
		return fmt.Errorf("%s has no commit yet, so there is nothing to start from: make one with `git commit --allow-empty -m Start`", target)
	}
	return err
}

func (l *launch) snapshot(ctx context.Context, rev string) (schedule.Snapshot, error) {
	objects := l.repo.Objects()
	defer objects.Close()
	commit, err := objects.Commit(ctx, rev)
	return schedule.Snapshot{Commit: commit.ID, Tree: commit.Tree}, err
}

// checkBranchPrefix finds a branch that stands where orch needs a directory of them.
func (l *launch) checkBranchPrefix(ctx context.Context) error {
	var refs []string
	for name := l.plan.BranchPrefix; name != "."; name = path.Dir(name) {
		refs = append(refs, refname.Branch(name))
	}
	ids, err := l.repo.Lookup(ctx, refs...)
	for i, id := range ids {
		if id != "" {
			return fmt.Errorf("git cannot make branches under %s/ while the branch %q exists: set `branch_prefix` to another name, or rename that branch",
				l.plan.BranchPrefix, refname.Short(refs[i]))
		}
	}
	return err
}
