package pulls

import (
	"context"
	"fmt"
	"slices"

	"github.com/orch/orch/internal/forge"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

// FollowUp is more that the person asks of a worker of the run that opened the pull request.
type FollowUp struct {
	Worker string `json:"worker"`
	Goal   string `json:"goal"`
	// Allow, if set, replaces the worker's scope, and Forbid takes from it.
	Allow  []string `json:"allow,omitempty"`
	Forbid []string `json:"forbid,omitempty"`
	// Push has the work pushed once it has passed. Otherwise its round stays under way.
	Push bool `json:"-"`
}

func (f *FollowUp) item() item {
	return item{Keys: []string{keyOf(f.Worker, f.Goal, f.Allow, f.Forbid)}, Worker: f.Worker, FollowUp: f}
}

// worker returns w with the goal and the scope of f. task is what w first did.
func (f *FollowUp) worker(w plan.Worker, task string) plan.Worker {
	w.Goal, w.AllowEmpty = f.Goal, false
	if task != "" {
		w.Goal += "\n\nThis follows up on a task that is done, and whose work others have added to since:\n\n" + fenced(task)
	}
	if len(f.Allow) > 0 {
		w.AllowedArtifacts = f.Allow
	}
	w.ForbiddenArtifacts = text.Distinct(w.ForbiddenArtifacts, f.Forbid)
	return w
}

func (r round) followsUp() bool { return len(r.Items) > 0 && r.Items[0].FollowUp != nil }

// checkFreeForFollowUp fails if a follow-up is asked for while another round is under way.
func (p *pull) checkFreeForFollowUp(r record) error {
	f := p.req.FollowUp
	if f == nil || r.Round == nil || r.Round.key() == (round{Items: []item{f.item()}}).key() {
		return nil
	}
	return fmt.Errorf("round %d of the pull request (%s) is not pushed yet: `orch fix %d` finishes it, and with --fresh gives it up",
		r.Round.Number, r.Round.describe(p.Base), p.Number)
}

// UnpushedFollowUp returns the follow-up to run that has passed and waits to be pushed, or nil.
func UnpushedFollowUp(repo *git.Repo, run *store.Run) (*FollowUp, error) {
	if run.ProposalURL == "" {
		return nil, nil
	}
	r, err := loadRecord(recordPath(repo, run.ProposalURL))
	if r.commit() == "" || !r.Round.followsUp() {
		return nil, err
	}
	return r.Round.Items[0].FollowUp, nil
}

// LaterHead returns the head of run's pull request as it was last fetched, if that has
// commits of a round or of a teammate. Otherwise it returns "".
func LaterHead(ctx context.Context, repo *git.Repo, run *store.Run) (string, error) {
	if run.Status != schedule.StatusProposed || run.ProposedAs.Stack {
		return "", nil
	}
	heads, err := repo.Lookup(ctx, forge.FetchedRef(run.ProposalBranch("")))
	if err != nil {
		return "", err
	}
	if slices.Contains(run.Pushed, heads[0]) {
		return "", nil
	}
	return heads[0], nil
}

// IsAhead asks the remote whether a pull request of run is open and has commits of a round or
// of a teammate. Without an answer it reports false: such commits are then found at the next push.
func IsAhead(ctx context.Context, repo *git.Repo, run *store.Run) bool {
	if run.ProposalURL == "" {
		return false
	}
	p := &pull{repo: repo}
	if err := p.connect(ctx, run.Plan.Target); err != nil {
		return false
	}
	return slices.ContainsFunc(run.ProposalBranches(), func(name string) bool {
		branch, err := p.remote.Branch(ctx, p.remote.PushRemote, name)
		if err != nil {
			return false
		}
		if tip, _ := branch.Tip(ctx); tip == "" || slices.Contains(run.Pushed, tip) {
			return false
		}
		open, _ := p.host.Find(ctx, name)
		return open.Number != 0 && (run.ProposedAs.Stack || open.URL == run.ProposalURL)
	})
}
