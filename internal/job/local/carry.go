package local

import (
	"context"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/gate"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/merge"
	"github.com/orch/orch/worktree"
)

// carriedTree returns the files that an agent's retry starts from: its earlier
// work, less what was out of scope, on top of the job's start. It returns ""
// if there is none. Conflicts are left in the files for the agent to settle.
func (e *execution) carriedTree(ctx context.Context) (string, error) {
	earlier := e.job.Carry
	if earlier.Commit == earlier.Base {
		return "", nil
	}
	tree, restore, err := e.outOfScope(ctx, earlier.Base, earlier.Commit)
	if err != nil {
		return "", err
	}
	if len(restore) == 0 && earlier.Base == e.job.Start {
		return tree, nil
	}
	keep := e.job.CarriedRefs()
	commit, err := e.repo.WriteKept(ctx, keep, func(repo *git.Repo) (commit string, err error) {
		if tree, err = repo.EditTree(ctx, earlier.Commit, restore); err != nil {
			return "", err
		}
		return repo.CommitTree(ctx, git.NewCommit{Tree: tree, Parents: []string{earlier.Base}, Message: "Earlier attempt"})
	})
	if err != nil {
		return "", err
	}
	if earlier.Base == e.job.Start {
		return tree, nil
	}
	merged, err := e.merger.Merge(ctx, merge.Options{
		Onto: e.job.Start, Commit: commit, Base: earlier.Base, AttributesFrom: e.job.Start, Message: "Earlier attempt", Keep: keep,
	})
	for _, conflict := range merged.Conflicts {
		e.job.Conflicted = append(e.job.Conflicted, conflict.Path)
	}
	return merged.Tree, err
}

// outOfScope returns commit's tree, and the edits that make each path that is out
// of scope, or outside a sparse worktree, as base has it.
func (e *execution) outOfScope(ctx context.Context, base, commit string) (tree string, restore []git.Entry, err error) {
	inspection, err := e.merger.Inspect(ctx, merge.InspectOptions{Base: base, Commit: commit, Scope: gate.ScopeOf(e.job.Worker)})
	if err != nil {
		return "", nil, err
	}
	refused := map[string]bool{}
	for _, violation := range inspection.Violations {
		refused[violation.Path] = true
	}
	paths := text.Each(inspection.Files, func(f merge.File) string { return f.Path })
	for _, path := range worktree.Hidden(e.job.Plan.Worktrees.Sparse, paths) {
		refused[path] = true
	}
	if len(refused) == 0 {
		return inspection.Tree, nil, nil
	}
	changes, err := e.repo.Diff(ctx, base, commit)
	if err != nil {
		return "", nil, err
	}
	for _, c := range changes {
		if refused[c.Old.Path] {
			restore = append(restore, c.Old)
		}
	}
	return inspection.Tree, restore, nil
}

// setUpOnStart runs the setup commands on the files from before the job's own: those
// of its start or, for a merge, of the earlier side. Unfinished work and conflict
// markers could fail them, and the worker would never get to mend that.
func (e *execution) setUpOnStart(ctx context.Context, lease worktree.LeaseOptions, setUp func() error) error {
	switch {
	case e.job.Kind == job.Resolve && lease.Commit == e.job.Start:
		return e.tree.WithFilesOf(ctx, e.job.Start+"^", setUp)
	case lease.Tree != "":
		return e.tree.WithFilesOf(ctx, e.job.Start, setUp)
	}
	return setUp()
}

// movePriorReview applies what the reviewer read last time to today's base, so
// that the diff since holds no work of others. Conflicts stay as markers.
func (e *execution) movePriorReview(ctx context.Context) error {
	prior, base := e.job.Briefing.Prior, e.job.Subject.Base
	if prior == nil {
		return nil
	}
	found, err := e.repo.Lookup(ctx, prior.Commit)
	switch {
	case err != nil:
		return err
	case found[0] == "": // git has collected it, so the reviewer reads afresh
		e.job.Briefing.Prior = nil
		return nil
	case prior.Base == "" || prior.Base == base:
		return nil
	}
	merged, err := e.merger.Merge(ctx, merge.Options{
		Onto: base, Commit: prior.Commit, Base: prior.Base, Reapply: true, Squash: true, Keep: e.job.CarriedRefs(),
	})
	moved := *prior
	moved.Base, moved.Commit, e.job.Briefing.Prior = base, merged.Kept, &moved
	return err
}
