package task

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/orch/orch/internal/forge"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/planner/pulls"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/phases"
)

// round is a follow-up to work whose pull request has moved on. The run that opened
// that lacks the new commits, so the follow-up is a round of the pull request.
type round struct {
	repo       *git.Repo
	url, agent string
	followUp   pulls.FollowUp
}

// fitsRound reports whether a round can do all that req asks of earlier, on top of all of run's work.
func fitsRound(run *store.Run, earlier *schedule.Task, req Request) bool {
	pushed := run.Status == schedule.StatusProposed && !run.ProposedAs.Stack && earlier.Status == schedule.TaskPassed
	plain := len(req.Agents) == 0 && !req.Land && req.As == plan.PullRequest{}
	return pushed && plain && earlier.Spec.Archetype.Writes() && earlier.Spec.Branch == ""
}

func asRound(repo *git.Repo, run *store.Run, earlier *schedule.Task, req Request) *Task {
	return &Task{
		ID: earlier.ID, Target: run.Plan.Target, Checks: Checks{Commands: firstSet(earlier.Spec.Verification, run.Plan.Validate)},
		Unseen: "The pull request has moved on, so the agent starts from what that holds now.",
		round: &round{repo: repo, url: run.ProposalURL, agent: req.Agent, followUp: pulls.FollowUp{
			Worker: earlier.ID, Goal: req.Goal, Allow: req.Allow, Forbid: req.Forbid, Push: req.PullRequest,
		}},
	}
}

func (r *round) drive(ctx context.Context, onEvent func(phases.Event)) (phases.Result, error) {
	outcome, err := pulls.Follow(ctx, r.repo, pulls.Request{
		Subject: r.url, Agent: r.agent, Once: true, FollowUp: &r.followUp, Interval: time.Second,
		Say: func(string) {}, OnEvent: onEvent, // the run's summary says how it has ended
	})
	result := phases.Result{RunID: outcome.Run, Status: string(schedule.StatusLanded)}
	switch {
	case err != nil:
		return result, err
	case outcome.Run == "", outcome.State != forge.Open && !outcome.Pushed:
		return result, errors.New(cmp.Or(outcome.Waits, r.url+" is no longer open"))
	case outcome.Waits != "":
		result.Status = string(schedule.StatusWaiting)
	case outcome.Left:
		result.Status = string(schedule.StatusBlocked)
	}
	return result, nil
}

// Land is [phases.Land] for run. Work that goes to a pull request includes a follow-up that waits to be pushed there.
func Land(ctx context.Context, repo *git.Repo, run *store.Run, opts phases.LandOptions) (phases.Result, error) {
	if ending := (Ending{PullRequest: opts.PullRequest, As: opts.As}); !ending.proposes() && run.Plan.Land != plan.LandPR {
		return phases.Land(ctx, opts)
	}
	waiting, err := pulls.UnpushedFollowUp(repo, run)
	if err != nil {
		return phases.Result{}, err
	}
	if waiting != nil {
		waiting.Push = true
		result, err := (&round{repo: repo, url: run.ProposalURL, followUp: *waiting}).drive(ctx, opts.OnEvent)
		if err != nil {
			return result, err
		}
		nothingElse := run.Status == schedule.StatusProposed && opts.As == plan.PullRequest{}
		if nothingElse || result.Status != string(schedule.StatusLanded) {
			return result, nil
		}
	}
	return phases.Land(ctx, opts)
}
