// Package pulls takes a pull request through its review: it gives failing checks
// and comments to agents, pushes what passes the gates, replies, and merges the base.
//
// Each round is an ordinary run. What to do between the runs is decided by a pure
// function of a durable record and of the pull request as it was last seen.
package pulls

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/orch/orch/internal/forge"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/scope"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/phases"
)

// Request is what a person asks of `orch follow` or `orch fix`.
type Request struct {
	// Subject is a pull request's number or URL, or a branch. "" is the pull request
	// that a run has opened into the current branch, or else that branch.
	Subject string
	// Allow adds to each worker's scope, and Forbid takes from it.
	Allow, Forbid []string
	Agent         string
	// Once asks for one round, in which what was left earlier gets another try.
	Once bool
	// FollowUp, with Once, is what the round is for, in place of checks and comments.
	FollowUp *FollowUp
	// Fresh gives up the round that is under way, and gives what was left another try.
	Fresh bool
	// Rounds and BudgetUSD limit all the rounds that the pull request has had. A
	// budget of 0 is what budgets.max_cost_usd leaves.
	Rounds    int
	BudgetUSD float64
	Interval  time.Duration

	// Say gets a line for each thing that is done, and OnEvent the events of the runs.
	Say     func(line string)
	OnEvent func(phases.Event)
}

// DefaultRounds is the usual value of [Request.Rounds].
const DefaultRounds = 5

// Follow works on a pull request until it is merged or closed, or needs a person.
func Follow(ctx context.Context, repo *git.Repo, req Request) (Outcome, error) {
	for _, pattern := range slices.Concat(req.Allow, req.Forbid) {
		if err := scope.Check(pattern, repo.Top); err != nil {
			return Outcome{}, err
		}
	}
	p := &pull{repo: repo, req: req}
	first, err := p.findAfterLimit(ctx)
	if err != nil {
		return Outcome{}, err
	}
	p.command, p.recordPath = req.command(strconv.Itoa(p.Number)), recordPath(repo, p.URL)
	if err := os.MkdirAll(filepath.Dir(p.recordPath), 0o755); err != nil {
		return Outcome{}, err
	}
	lock, err := proc.TryLock(p.recordPath + ".lock")
	if errors.Is(err, proc.ErrLocked) {
		return Outcome{}, fmt.Errorf("another orch is following %s: stop that one first", p.URL)
	} else if err != nil {
		return Outcome{}, err
	}
	defer lock.Unlock()
	f, err := p.follower(ctx, first)
	if err != nil {
		return Outcome{}, err
	}
	if !req.Once && first.State == forge.Open {
		p.say(fmt.Sprintf("following %s (%s into %s)", p.URL, p.Branch, p.Base))
	}
	if err := p.noteLocalBranch(ctx, f.view.Head); err != nil {
		return Outcome{}, err
	}
	outcome, err := f.follow(ctx)
	if err == nil && f.record.commit() != "" { // it is left for the person to read
		err = p.noteRound(ctx)
	}
	return outcome, err
}

// noteLocalBranch tells a person who has the branch too that the work is done on the pushed one.
func (p *pull) noteLocalBranch(ctx context.Context, head string) error {
	if p.origin != nil || head == "" {
		return nil
	}
	unpushed, err := p.repo.Commits(ctx, git.Walk{From: []string{refname.Branch(p.Branch)}, Not: []string{head}, IgnoreMissing: true})
	if len(unpushed) > 0 {
		p.say(fmt.Sprintf("your %s has %s that the pull request lacks, and that no agent sees", p.Branch, text.Count(len(unpushed), "commit")))
	}
	return err
}

func (p *pull) follower(ctx context.Context, first forge.Activity) (_ *follower, err error) {
	f := &follower{world: p, interval: p.req.Interval, limits: limits{rounds: p.req.Rounds, budgetUSD: p.req.BudgetUSD, followUp: p.req.FollowUp}}
	if f.record, err = loadRecord(p.recordPath); err != nil {
		return nil, err
	}
	if r := f.record.Round; r != nil && r.Result != nil {
		f.outcome.Run = r.Result.Run
	}
	if err := p.checkFreeForFollowUp(f.record); err != nil {
		return nil, err
	}
	v, err := p.fetch(ctx, first, f.record.commit())
	if err != nil {
		return nil, err
	}
	f.view, f.outcome.State = &v, v.State
	if p.origin, err = p.findOrigin(ctx, v.Head); err != nil {
		return nil, err
	}
	if p.settings, err = loadSettings(ctx, p.repo, p.subject(cmp.Or(v.Head, "HEAD"))); err != nil {
		return nil, err
	}
	if limit := p.settings.Budgets.MaxCostUSD; p.req.BudgetUSD == 0 && limit > 0 {
		if p.origin != nil {
			limit -= p.origin.CostUSD
		}
		f.limits.budgetUSD = max(limit, spent)
	}
	if p.req.Fresh || p.req.Once && f.record.Round == nil {
		f.limits.afresh = f.record.Begun + 1
	}
	if p.req.Once {
		f.limits.last = cmp.Or(f.limits.afresh, f.record.Begun)
	}
	return f, nil
}

// command is the command line that makes this request again, for subject.
func (r Request) command(subject string) string {
	command := "orch follow "
	if r.Once {
		command = "orch fix "
	}
	command += text.Word(subject) + text.Flag("--allow", r.Allow...) + text.Flag("--forbid", r.Forbid...) + text.Flag("--agent", r.Agent)
	if !r.Once && r.Rounds != DefaultRounds {
		command += " --rounds " + strconv.Itoa(r.Rounds)
	}
	if r.BudgetUSD > 0 {
		command += fmt.Sprint(" --budget ", r.BudgetUSD)
	}
	return command
}
