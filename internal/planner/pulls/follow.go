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
	"strings"
	"time"

	"github.com/orch/orch/internal/forge"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/guard"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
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

// NoPullError is a branch for which no pull request is found.
type NoPullError struct {
	Branch string
	// Cause is why none could be looked for, or nil.
	Cause error
}

func (e *NoPullError) Error() string {
	if e.Cause != nil {
		return fmt.Sprintf("no pull request of %s can be found: %v", e.Branch, e.Cause)
	}
	return e.Branch + " has no open pull request"
}

// Follow works on a pull request until it is merged or closed, or needs a person.
func Follow(ctx context.Context, repo *git.Repo, req Request) (Outcome, error) {
	for _, pattern := range slices.Concat(req.Allow, req.Forbid) {
		if err := scope.Check(pattern, repo.Top); err != nil {
			return Outcome{}, err
		}
	}
	p := &pull{repo: repo, req: req}
	first, err := p.findPatiently(ctx)
	if err != nil {
		return Outcome{}, err
	}
	p.command, p.recordPath = req.command(strconv.Itoa(p.Number)), filepath.Join(repo.CommonDir, "orch", "pulls", fmt.Sprintf("%d-%s.json", p.Number, keyOf(p.URL)))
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
	return f.follow(ctx)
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
	f := &follower{world: p, interval: p.req.Interval, limits: limits{rounds: p.req.Rounds, budgetUSD: p.req.BudgetUSD}}
	if f.record, err = loadRecord(p.recordPath); err != nil {
		return nil, err
	}
	v, err := p.fetch(ctx, first, f.record.commit())
	if err != nil {
		return nil, err
	}
	f.view, f.outcome.State = &v, v.State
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

// findPatiently is [pull.find] that waits for a rate limit to lift.
func (p *pull) findPatiently(ctx context.Context) (forge.Activity, error) {
	for failures := 1; ; failures++ {
		first, err := p.find(ctx)
		limit, limited := errors.AsType[*forge.LimitError](err)
		if !limited || failures == maxFailures {
			return first, err
		}
		p.say(limit.Error())
		if err := p.sleep(ctx, max(limit.Wait, p.req.Interval)); err != nil {
			return first, err
		}
	}
}

// find reads the pull request that the request names, and finds its branch and its run.
func (p *pull) find(ctx context.Context) (first forge.Activity, err error) {
	runs, err := store.Of(p.repo).All()
	if err != nil {
		return first, err
	}
	number, url, err := p.identify(ctx, runs)
	if err != nil {
		return first, err
	}
	if first, err = p.host.Read(ctx, number); err != nil {
		return first, err
	}
	switch p.Pull = first.Pull; {
	case url != "" && !strings.EqualFold(url, p.URL):
		return first, fmt.Errorf("%s is not of the repository that the remote %s leads to: run this in a clone of that", url, p.remote.Remote)
	case first.Remote == "" && first.State == forge.Open:
		return first, fmt.Errorf("%s comes from somebody else's fork, whose code orch does not run: read it, and then `gh pr checkout %d && orch fix` works on your copy", p.URL, number)
	case first.Remote == p.remote.Remote && p.Branch == p.trunk && first.State == forge.Open:
		return first, fmt.Errorf("%s comes from %s, the default branch, to which orch pushes nothing: open it from another branch", p.URL, p.Branch)
	}
	for _, run := range runs {
		// The name of a branch that has been merged may be in use again.
		onBranch := run.Status != schedule.StatusLanded && slices.Contains(run.ProposalBranches(), p.Branch)
		if p.origin == nil && len(run.Pushed) > 0 && (run.ProposalURL == p.URL || onBranch) {
			p.origin = run
		}
	}
	p.branch, err = p.remote.Branch(ctx, cmp.Or(first.Remote, p.remote.Remote), p.Branch)
	return first, err
}

var pullName = text.Pattern(`^(?:#?([1-9]\d{0,8})|(https?://[^/]+/[^/]+/[^/]+/pull/([1-9]\d{0,8}))(?:[/?#].*)?)$`)

// identify connects to the host, and returns the number of the pull request, with its URL if that was given.
func (p *pull) identify(ctx context.Context, runs []*store.Run) (number int, url string, err error) {
	current, err := p.repo.CurrentBranch(ctx)
	if err != nil {
		return 0, "", err
	}
	name := p.req.Subject
	if name == "" {
		if name, err = defaultSubject(ctx, p.repo, runs, current); err != nil {
			return 0, "", err
		}
	}
	m := pullName().FindStringSubmatch(name)
	if err := p.connect(ctx, current); err != nil {
		if _, unavailable := errors.AsType[*forge.UnavailableError](err); m == nil && (unavailable || p.remote == nil) {
			err = &NoPullError{name, err}
		}
		return 0, "", err
	}
	if m != nil {
		number, err = strconv.Atoi(m[1] + m[3])
		return number, m[2], err
	}
	found, err := p.host.Find(ctx, name)
	if err == nil && found.Number == 0 {
		err = &NoPullError{Branch: name}
	}
	return found.Number, "", err
}

// defaultSubject is the pull request of the only run that is proposed to the current branch, or else that branch.
func defaultSubject(ctx context.Context, repo *git.Repo, runs []*store.Run, current string) (string, error) {
	var proposed []string
	for _, run := range runs {
		if run.Status != schedule.StatusProposed || run.Plan.Target != current {
			continue
		}
		if err := run.Observe(ctx, repo); err != nil {
			return "", err
		}
		if run.Status == schedule.StatusProposed {
			proposed = append(proposed, pullsOf(run)...)
		}
	}
	switch {
	case len(proposed) > 1:
		return "", fmt.Errorf("%d pull requests are open; name one:\n  %s", len(proposed), strings.Join(proposed, "\n  "))
	case len(proposed) == 0 && current == "":
		return "", errors.New("HEAD is detached: name a branch or a pull request")
	}
	return cmp.Or(append(proposed, current)...), nil
}

// pullsOf names each of a run's pull requests by its address or, if it has none, by its branch.
func pullsOf(run *store.Run) []string {
	if !run.ProposedAs.Stack {
		return []string{cmp.Or(run.ProposalURL, run.ProposalBranch(""))}
	}
	return text.Each(run.Stack, func(part schedule.Part) string {
		return cmp.Or(run.StackURLs[part.Worker], run.ProposalBranch(part.Worker))
	})
}

// connect finds the remotes as they are for the default branch.
func (p *pull) connect(ctx context.Context, current string) (err error) {
	if p.config, err = p.repo.Config(ctx); err != nil {
		return err
	}
	if p.trunk, err = guard.DefaultBranch(ctx, p.repo); err != nil {
		return err
	}
	if p.remote, err = forge.Find(p.repo, p.config, cmp.Or(p.trunk, current)); err != nil {
		return err
	}
	p.host, err = p.remote.Connect(ctx)
	return err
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
