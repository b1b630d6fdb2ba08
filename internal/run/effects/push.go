package effects

import (
	"context"
	"fmt"
	"slices"

	"github.com/orch/orch/internal/forge"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/local"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/merge"
)

// push puts commit on a pull request's branch. It replaces only what the run itself
// has pushed. Once anybody has added to that, commit is merged on top.
func (w *world) push(ctx context.Context, remote *forge.Forge, name, commit string) error {
	branch, err := remote.Branch(ctx, remote.PushRemote, name)
	if err != nil {
		return err
	}
	switch theirs, err := branch.Tip(ctx); {
	case err != nil:
		return err
	case theirs == commit:
		return nil
	case theirs == "" || slices.Contains(w.Run.Pushed, theirs):
		return remote.Replace(ctx, name, theirs, commit)
	}
	theirs, err := branch.Fetch(ctx)
	if err != nil {
		return err
	}
	joined, err := w.buildOn(ctx, theirs, commit)
	if err != nil {
		return fmt.Errorf("others have pushed to %s, and %w\nNothing was pushed. Merge by hand: `git switch --detach %s && git merge %s`, then `git push %s HEAD:%s`",
			name, err, text.ShortID(theirs), text.ShortID(commit), text.Word(remote.PushRemote), text.Word(name))
	}
	if joined == theirs {
		return nil
	}
	return branch.Advance(ctx, theirs, joined)
}

// buildOn returns a commit that holds both theirs and commit, and that passes validate if it is new.
func (w *world) buildOn(ctx context.Context, theirs, commit string) (string, error) {
	pushed, err := w.latestPushedIn(ctx, theirs)
	switch {
	case err != nil:
		return "", err
	case pushed == commit:
		return theirs, nil
	case pushed == "":
		return "", fmt.Errorf("its history is no longer that of run %s", w.Run.ID)
	}
	tree, err := w.mergeSince(ctx, pushed, theirs, commit)
	if err != nil {
		return "", err
	}
	joined, err := w.Repo.WriteKept(ctx, job.MergedRefs(w.Run.ID), func(repo *git.Repo) (string, error) {
		return repo.CommitTree(ctx, git.NewCommit{
			Tree: tree, Parents: []string{theirs, commit}, Sign: w.Config.Signs(), Message: "Merge the updated work\n\nOrch-Run: " + w.Run.ID + "\n",
		})
	})
	if err != nil {
		return "", err
	}
	checked, err := local.Validate(ctx, w.Repo, *w.Plan, w.Run.ID, "pull-request", joined)
	if err != nil {
		return "", err
	}
	if checked.Outcome != job.Passed {
		return "", fmt.Errorf("with the run's new work it fails validate: %s", text.Block(checked.Detail))
	}
	return joined, nil
}

// latestPushedIn returns the last of the run's pushed commits that tip holds, or "".
func (w *world) latestPushedIn(ctx context.Context, tip string) (string, error) {
	for _, pushed := range slices.Backward(w.Run.Pushed) {
		switch held, err := w.Repo.Holds(ctx, tip, pushed); {
		case err != nil:
			return "", err
		case held:
			return pushed, nil
		}
	}
	return "", nil
}

// mergeSince returns the tree of theirs with what commit changes of pushed, which it replaces.
func (w *world) mergeSince(ctx context.Context, pushed, theirs, commit string) (string, error) {
	// With pushed as a parent, git finds it for a merge base, along with the target that both sides have taken in.
	successor, err := w.Repo.CommitTree(ctx, git.NewCommit{Tree: commit + "^{tree}", Parents: []string{commit, pushed}, Message: "Replace"})
	if err != nil {
		return "", err
	}
	merged, err := w.merger.Merge(ctx, merge.Options{Onto: theirs, Commit: successor, AttributesFrom: w.Run.Base.Commit, Message: "Replace"})
	if len(merged.Conflicts) > 0 {
		paths := text.Each(merged.Conflicts, func(c merge.Conflict) string { return c.Path })
		return "", fmt.Errorf("the run's new work conflicts with theirs in %s", text.Paths(paths, 5))
	}
	return merged.Tree, err
}
