package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/run/control"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/internal/ui/diffview"
)

type verdictFlags struct {
	approve              bool
	revise, reject, tree string
}

func (v verdictFlags) given(cmd *cobra.Command) bool {
	return v.approve || cmd.Flags().Changed("revise") || cmd.Flags().Changed("reject")
}

// request returns the verdict on a worker's tree, and what to say once it is given.
func (v verdictFlags) request(worker, tree string) (request schedule.Request, done string) {
	switch {
	case v.revise != "":
		return schedule.Revise{Worker: worker, Tree: tree, Text: v.revise}, "Sent back"
	case v.reject != "":
		return schedule.Reject{Worker: worker, Tree: tree, Text: v.reject}, "Rejected"
	}
	return schedule.Approve{Worker: worker, Tree: tree}, "Approved"
}

func (v verdictFlags) send(cmd *cobra.Command, repo *git.Repo, runID, name string) error {
	switch {
	case name == "":
		return errors.New("a verdict needs a worker: `orch review` lists them")
	case cmd.Flags().Changed("revise") && strings.TrimSpace(v.revise) == "":
		return errors.New("--revise needs text that says what is wrong")
	case cmd.Flags().Changed("reject") && strings.TrimSpace(v.reject) == "":
		return errors.New("--reject needs text that says what is wrong")
	}
	run, err := control.Choose(cmd.Context(), repo, runID, func(run *store.Run) bool {
		t := taskCalled(run, name)
		if t == nil {
			return false
		}
		request, _ := v.request(t.ID, "")
		return grants(request)(run)
	})
	if errors.Is(err, store.ErrNone) {
		return fmt.Errorf("a verdict is for a worker of a run; to take %s through one, name it as a worker's `branch`", name)
	} else if err != nil {
		return err
	}
	t := taskCalled(run, name)
	switch {
	case t == nil:
		return run.NoSuchWorker(name)
	case t.Work == nil:
		return fmt.Errorf("%s has no work to review yet: it is %s", t.ID, t.Status)
	case !strings.HasPrefix(t.Result().Tree, v.tree):
		return fmt.Errorf("%s has changed since you looked: see `orch review %[1]s`", t.ID)
	case v.approve && v.tree == "":
		if err := checkSeen(run, t); err != nil {
			return err
		}
	}
	request, done := v.request(t.ID, t.Result().Tree)
	return send(cmd, repo, run.ID, t.ID, request, done)
}

// markSeen notes which work of run the review r has shown, so that a later
// approval or landing is of that work. run may be nil.
func markSeen(ctx context.Context, repo *git.Repo, run *store.Run, r *diffview.Review) error {
	if run == nil || len(r.Changes) == 0 {
		return nil
	}
	last, trees := r.Changes[len(r.Changes)-1], map[string]string{}
	tasks := run.AllTasks
	switch {
	case r.Run != nil:
	case last.Name == run.IntegrationBranch():
		tasks, _ = run.Accepted()
	case len(r.Groups) > 0:
		tasks = run.Group(r.Groups[0].ID).Candidates
	default:
		tasks = slices.DeleteFunc(slices.Clone(tasks), func(t *schedule.Task) bool {
			return t.Result().Commit != last.Diff.Commit
		})
	}
	for _, t := range tasks {
		if tree := t.Result().Tree; tree != "" && !t.Landed() {
			trees[t.ID] = tree
		}
	}
	// An adopted branch may be read by its name, and be ahead of the run.
	for _, t := range run.Tasks {
		if t.Spec.Branch != "" && t.Spec.Branch == last.Name && last.Diff.Commit != "" {
			tree, err := repo.Resolve(ctx, last.Diff.Commit+"^{tree}")
			if err != nil {
				return err
			}
			trees[t.ID] = tree
		}
	}
	if len(trees) == 0 {
		return nil
	}
	return run.MarkSeen(trees)
}

// checkSeen fails if the work of one of tasks is not what the person last looked at.
func checkSeen(run *store.Run, tasks ...*schedule.Task) error {
	seen, err := run.Seen()
	if err != nil {
		return err
	}
	var changed []string
	for _, t := range tasks {
		if t.ChangedSince(seen[t.ID]) {
			changed = append(changed, t.ID)
		}
	}
	switch len(changed) {
	case 0:
		return nil
	case 1:
		return fmt.Errorf("%s has changed since you looked: see `orch review %[1]s --run %s`", changed[0], run.ID)
	}
	return fmt.Errorf("%s have changed since you looked: see `orch review integration --run %s`", text.List(changed, 10), run.ID)
}
