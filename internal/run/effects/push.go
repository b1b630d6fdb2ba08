package effects

import (
	"context"
	"fmt"
	"slices"

	"github.com/orch/orch/internal/forge"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/merge"
)

// workIsKept ends the error of a step towards a pull request.
const workIsKept = "The work is kept; try again with `orch land --pr`"

func (w *world) preparePush(ctx context.Context, wanted schedule.PreparePush) (schedule.PushPrepared, error) {
	push := schedule.PushPrepared{PreparePush: wanted}
	remote, err := forge.Find(w.Repo, w.Config, w.Run.Plan.Target)
	if err != nil {
		return push, err
	}
	branch, err := remote.Branch(ctx, remote.PushRemote, wanted.Branch)
	if err != nil {
		return push, err
	}
	if push.Tip, err = branch.Tip(ctx); err != nil {
		return push, fmt.Errorf("%w\n%s", err, workIsKept)
	}
	push.Shared = push.Tip != "" && !slices.Contains(w.Run.Pushed, push.Tip)
	if !push.Shared {
		return push, nil
	}
	if push.Tip, err = branch.Fetch(ctx); err != nil {
		return push, fmt.Errorf("%w\n%s", err, workIsKept)
	}
	switch pushed, err := w.latestPushedIn(ctx, push.Tip); {
	case err != nil:
		return push, err
	case pushed == "" && w.Run.ProposedAs.Branch != "" && w.Run.ProposalURL == "":
		return push, fmt.Errorf("%s has a branch %s already, which is left alone: name another, with `orch land --branch NAME`", remote.PushRemote, push.Branch)
	case pushed == "":
		push.Obstacle = "its history is no longer that of run " + w.Run.ID
	case pushed != push.Commit:
		return w.mergeOnTop(ctx, push, pushed)
	}
	return push, nil
}

// latestPushedIn returns the last of the run's pushed commits that tip holds, or "". It
// passes over one that is part of an earlier, as the lower part of a stack is.
func (w *world) latestPushedIn(ctx context.Context, tip string) (latest string, err error) {
	for _, pushed := range w.Run.Pushed {
		held, err := w.Repo.Holds(ctx, tip, pushed)
		if err != nil {
			return "", err
		}
		beneath := false
		if held && latest != "" {
			if beneath, err = w.Repo.IsAncestor(ctx, pushed, latest); err != nil {
				return "", err
			}
		}
		if held && !beneath {
			latest = pushed
		}
	}
	return latest, nil
}

// mergeOnTop completes push with the merge into its tip of what its commit changes of pushed, which that replaces.
func (w *world) mergeOnTop(ctx context.Context, push schedule.PushPrepared, pushed string) (schedule.PushPrepared, error) {
	// With pushed as a parent, git finds it for a merge base, along with the target that both sides have taken in.
	successor, err := w.Repo.CommitTree(ctx, git.NewCommit{Tree: push.Commit + "^{tree}", Parents: []string{push.Commit, pushed}, Message: "Replace"})
	if err != nil {
		return push, err
	}
	merged, err := w.merger.Merge(ctx, merge.Options{Onto: push.Tip, Commit: successor, AttributesFrom: w.Run.Base.Commit, Message: "Replace"})
	if err != nil {
		return push, err
	}
	if len(merged.Conflicts) > 0 {
		paths := text.Each(merged.Conflicts, func(c merge.Conflict) string { return c.Path })
		push.Obstacle = "the run's new work conflicts with theirs in " + text.Paths(paths, 5)
		return push, nil
	}
	written, err := w.changedPaths(ctx, push.Tip, merged.Tree)
	if len(written) == 0 {
		return push, err
	}
	strays, err := w.strayPaths(ctx, written, pushed, push.Commit, merged.Tree)
	if err != nil {
		return push, err
	}
	if len(strays) > 0 {
		push.Obstacle = "a rename of theirs would take the run's new work to " + text.Paths(strays, 5)
		return push, nil
	}
	push.Merged.Tree = merged.Tree
	push.Merged.Commit, err = w.Repo.WriteKept(ctx, job.MergedRefs(w.Run.ID), func(repo *git.Repo) (string, error) {
		return repo.CommitTree(ctx, git.NewCommit{
			Tree: merged.Tree, Parents: []string{push.Tip, push.Commit}, Sign: w.Config.Signs(), Message: "Merge the updated work\n\nOrch-Run: " + w.Run.ID + "\n",
		})
	})
	return push, err
}

// strayPaths returns those of written, the paths that a merge writes, for which neither pushed nor
// commit accounts. Git has then followed a rename, to a path that no scope has been asked about.
func (w *world) strayPaths(ctx context.Context, written []string, pushed, commit, merged string) ([]string, error) {
	meant, err := w.changedPaths(ctx, pushed, commit)
	if err != nil {
		return nil, err
	}
	differing, err := w.changedPaths(ctx, commit, merged)
	return slices.DeleteFunc(differing, func(path string) bool { return !slices.Contains(written, path) || slices.Contains(meant, path) }), err
}

func (w *world) changedPaths(ctx context.Context, from, to string) ([]string, error) {
	changes, err := w.Repo.Diff(ctx, from, to)
	return text.Each(changes, func(c git.Change) string { return c.New.Path }), err
}

// push does what has been prepared. It fails if the branch has moved since.
func (w *world) push(ctx context.Context, remote *forge.Forge, push schedule.PushPrepared) error {
	switch {
	case push.Tip == push.Commit, push.Shared && push.Merged.Commit == "":
		return nil
	case !push.Shared:
		return remote.Replace(ctx, push.Branch, push.Tip, push.Commit)
	}
	branch, err := remote.Branch(ctx, remote.PushRemote, push.Branch)
	if err != nil {
		return err
	}
	return branch.Advance(ctx, push.Tip, push.Merged.Commit)
}
