package pulls

import (
	"context"
	"fmt"
	"time"

	"github.com/orch/orch/internal/forge"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/run/effects"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
)

// pull is the real [world]: one pull request, and the clone from which it is followed.
type pull struct {
	forge.Pull
	req Request
	// command is what the person types to go on.
	command string

	repo   *git.Repo
	config git.Config
	trunk  string       // the default branch, if that is known
	remote *forge.Forge // whose target is the base
	host   forge.Host
	branch forge.Branch

	// origin is the run that opened the pull request, or nil.
	origin     *store.Run
	settings   *plan.Plan
	recordPath string
}

func (p *pull) look(ctx context.Context, commit string) (view, error) {
	activity, err := p.host.Read(ctx, p.Number)
	if err != nil {
		return view{}, err
	}
	return p.fetch(ctx, activity, commit)
}

// fetch brings in the commits that activity speaks of, if they are new.
func (p *pull) fetch(ctx context.Context, activity forge.Activity, commit string) (v view, err error) {
	v.Activity, p.Pull, p.remote = activity, activity.Pull, p.remote.Into(activity.Base)
	tips, err := p.repo.Lookup(ctx, forge.FetchedRef(p.Branch), p.remote.TargetRef())
	if err != nil {
		return v, err
	}
	v.Head, v.BaseTip = tips[0], tips[1]
	if activity.BaseTip != "" && v.BaseTip != activity.BaseTip {
		if err := p.remote.Fetch(ctx); err != nil {
			return v, err
		}
		if v.BaseTip, err = p.repo.Resolve(ctx, p.remote.TargetRef()); err != nil {
			return v, err
		}
	}
	if v.State == forge.Open { // after that, the branch may be gone
		if v.Head != activity.Head {
			if v.Head, err = p.branch.Fetch(ctx); err != nil {
				return v, err
			}
		}
		upToDate, err := p.repo.IsAncestor(ctx, v.BaseTip, v.Head)
		if err != nil {
			return v, err
		}
		v.Behind = !upToDate
	}
	if v.Head != activity.Head {
		v.Checks = nil
	}
	if commit != "" && v.Head != "" {
		v.HasResult, err = p.repo.Holds(ctx, v.Head, commit)
	}
	return v, err
}

func (p *pull) subject(head string) subject {
	s := subject{name: p.Branch, tip: head, base: p.remote.TargetRef(), target: p.remote.TargetRef(), origin: p.origin}
	if p.origin != nil && len(p.origin.Stack) > 1 {
		s.target = p.remote.Into(p.origin.Plan.Target).TargetRef()
	}
	return s
}

// rules are read for each round, since the base and the checkout change meanwhile.
func (p *pull) rules(ctx context.Context, head string) (*rules, error) {
	return loadRules(ctx, p.repo, p.subject(head), p.req)
}

func (p *pull) save(r record) error { return r.save(p.recordPath) }

func (p *pull) push(ctx context.Context, r round) error {
	return p.branch.Advance(ctx, r.Head, r.Result.Commit)
}

func (p *pull) post(ctx context.Context, r reply) error {
	return p.host.Reply(ctx, p.Number, r.Thread, r.body())
}

func (p *pull) say(line string) { p.req.Say(line) }

func (p *pull) sleep(ctx context.Context, d time.Duration) error { return proc.Sleep(ctx, d) }

// recordEnd records the landing itself. The run could not find its work in the base
// by content, where rounds and people have changed that work.
func (p *pull) recordEnd(ctx context.Context, v view) error {
	if v.State == forge.Merged && p.origin != nil {
		if err := p.recordLanding(ctx, v); err != nil {
			return fmt.Errorf("record that run %s has landed: %w", p.origin.ID, err)
		}
	}
	return p.repo.UpdateRefs(ctx, "orch: follow", git.RefUpdate{Ref: forge.FetchedRef(p.Branch)})
}

// notify gives the notify command the status of a run, as one that waits for this reason.
func (p *pull) notify(ctx context.Context, id, why string) {
	if p.settings.Notify == "" {
		return
	}
	var status report.Status
	if id == "" && p.origin != nil {
		status = report.NewStatus(p.origin)
	} else if run, err := store.Of(p.repo).Open(id); id != "" && err == nil { // it may have been cleaned away
		status = report.NewStatus(run)
	}
	status.Status, status.Detail, status.PullRequest = schedule.StatusWaiting, why, p.URL
	if err := effects.RunNotify(ctx, p.settings.Notify, store.Of(p.repo).Root, status); err != nil {
		p.say(err.Error())
	}
}
