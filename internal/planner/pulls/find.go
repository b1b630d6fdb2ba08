package pulls

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/orch/orch/internal/forge"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/guard"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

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

// findAfterLimit is [pull.find] that waits for a rate limit to lift.
func (p *pull) findAfterLimit(ctx context.Context) (forge.Activity, error) {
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

// find reads the pull request that the request names, and finds its branch.
func (p *pull) find(ctx context.Context) (first forge.Activity, err error) {
	number, url, err := p.identify(ctx)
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
	p.branch, err = p.remote.Branch(ctx, cmp.Or(first.Remote, p.remote.Remote), p.Branch)
	return first, err
}

var pullName = text.Pattern(`^(?:#?([1-9]\d{0,8})|(https?://[^/]+/[^/]+/[^/]+/pull/([1-9]\d{0,8}))(?:[/?#].*)?)$`)

// identify connects to the host, and returns the number of the pull request, with its URL if that was given.
func (p *pull) identify(ctx context.Context) (number int, url string, err error) {
	current, err := p.repo.CurrentBranch(ctx)
	if err != nil {
		return 0, "", err
	}
	name := p.req.Subject
	if name == "" {
		if name, err = defaultSubject(ctx, p.repo, current); err != nil {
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
func defaultSubject(ctx context.Context, repo *git.Repo, current string) (string, error) {
	runs, err := store.Of(repo).All()
	if err != nil {
		return "", err
	}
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
		return "", fmt.Errorf("this could be any of %d pull requests; name one:\n  %s", len(proposed), strings.Join(proposed, "\n  "))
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
