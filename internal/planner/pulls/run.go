package pulls

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/phases"
)

// A round's run lands on a local branch of its own, and what has landed there is pushed.

func (p *pull) branchOf(r round) string {
	return fmt.Sprintf("%s/pull-%d/round-%d", p.settings.BranchPrefix, p.Number, r.Number)
}

func (p *pull) prepare(ctx context.Context, r round) (round, error) {
	rules, err := p.rules(ctx, r.Head)
	if err != nil {
		return r, lastingError{err}
	}
	r.Items = slices.Clone(r.Items)
	for i, it := range r.Items {
		if it.Worker != "" {
			continue
		}
		if it.Check != nil {
			log, err := p.host.Log(ctx, *it.Check)
			if err != nil {
				return r, err
			}
			r.Items[i].Text = lastLines(log, maxTextSize)
		}
		r.Items[i].Worker = rules.owner(r.Items[i])
	}
	if r.StandIn, err = p.standIn(ctx, r); err != nil {
		return r, err
	}
	return r, p.resetBranch(ctx, r)
}

func (p *pull) resetBranch(ctx context.Context, r round) error {
	return p.repo.UpdateRefs(ctx, "orch: follow", git.RefUpdate{Ref: refname.Branch(p.branchOf(r)), New: cmp.Or(r.StandIn, r.Base, r.Start)})
}

// restoreBranch makes a round's branch again if it is gone.
func (p *pull) restoreBranch(ctx context.Context, r round) error {
	if there, err := p.repo.Exist(ctx, refname.Branch(p.branchOf(r))); there {
		return err
	}
	return p.resetBranch(ctx, r)
}

func (p *pull) cleanUp(ctx context.Context, r round, pushed bool) (costUSD float64, err error) {
	run, err := findRun(p.repo, r.key(), p.branchOf(r))
	if err != nil {
		return 0, err
	}
	if run != nil {
		costUSD = run.CostUSD
	}
	if run != nil && pushed {
		if err := errors.Join(run.MarkPushed(), p.noteLocalIsBehind(ctx)); err != nil {
			return 0, err
		}
	}
	if err := p.noteRound(ctx); err != nil {
		return 0, err
	}
	return costUSD, p.repo.UpdateRefs(ctx, "orch: follow", git.RefUpdate{Ref: refname.Branch(p.branchOf(r))})
}

// noteLocalIsBehind tells a person who has the branch too of a push, of which `git status` knows nothing.
func (p *pull) noteLocalIsBehind(ctx context.Context) error {
	has, err := p.repo.Exist(ctx, refname.Branch(p.Branch))
	if has && p.origin == nil {
		p.say("`git pull` brings it to your " + p.Branch)
	}
	return err
}

// key names the round's run. Its number would not do: a record that has been lost counts from 1 again.
func (r round) key() string {
	return "follow " + keyOf(r.Base, text.Each(r.Items, func(it item) []string { return it.Keys }))
}

func (p *pull) work(ctx context.Context, r round, budgetUSD float64) (result, error) {
	rules, err := p.rules(ctx, r.Head)
	if err != nil {
		return result{}, err
	}
	if err := p.restoreBranch(ctx, r); err != nil {
		return result{}, err
	}
	doc := rules.draft(fmt.Sprintf("Round %d of pull request %d: %s", r.Number, p.Number, r.describe(p.Base)), p.branchOf(r), rules.workers(r.Items))
	doc.Budgets.MaxCostUSD, doc.Notify = budgetUSD, ":" // the end of a round is no news
	if r.Base != "" {
		p.mergeBase(&doc, r)
	}
	run, err := p.drive(ctx, doc, r.key(), rules.settingsFrom)
	if err != nil {
		return result{}, err
	}
	got := result{Run: run.ID}
	switch {
	case run.Status == schedule.StatusWaiting || run.Status == schedule.StatusPaused:
		got.Waits = waitsFor(run)
		return got, nil
	case r.Base != "":
		return p.merged(ctx, run, r, got)
	case run.Status == schedule.StatusLanded:
		// If a new head holds all of the work, the run has had nothing to do.
		adds, err := p.repo.Holds(ctx, run.Base.Commit, r.Start)
		if err != nil {
			return got, err
		}
		if adds && run.Base.Commit != r.Head {
			got.Commit = run.Base.Commit
		}
	}
	for i, it := range r.Items {
		got.Answers = append(got.Answers, answerOf(run.Task(it.Worker), i+1))
	}
	return got, nil
}

// drive starts or continues a round's run. A worker that has failed stays so.
func (p *pull) drive(ctx context.Context, doc plan.Draft, key, settingsFrom string) (*store.Run, error) {
	earlier, err := findRun(p.repo, key, doc.Target)
	if err != nil {
		return nil, err
	}
	if earlier != nil && (earlier.Status == schedule.StatusAborted || earlier.Status == schedule.StatusUndone) {
		return earlier, nil
	}
	source, err := doc.Source()
	if err != nil {
		return nil, err
	}
	ended, err := phases.Run(ctx, phases.Options{
		Dir: p.repo.Dir(), File: p.command, Source: source, Key: key, Command: p.command, RoundOf: p.Number,
		Executor: p.req.Agent, KeepFailed: earlier != nil, SettingsFrom: settingsFrom, OnEvent: p.req.OnEvent,
	})
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	if ended.Status == string(schedule.StatusInterrupted) {
		return nil, fmt.Errorf("run %s was interrupted: `%s` goes on", ended.RunID, p.command)
	}
	return store.Of(p.repo).Open(ended.RunID)
}

// findRun returns the run with this key and target, or nil.
func findRun(repo *git.Repo, key, target string) (*store.Run, error) {
	id, err := store.Of(repo).Find(store.NamedKey(key, target))
	if id == "" {
		return nil, err
	}
	return store.Of(repo).Open(id)
}

func waitsFor(run *store.Run) string {
	lines := []string{"run " + run.ID + " is " + cmp.Or(run.Detail, string(run.Status))}
	for _, t := range run.Tasks {
		if t.Status == schedule.TaskBlocked && t.Reason == job.ReasonBudget {
			return "the rounds have spent their budget: raise --budget to go on"
		} else if t.Status == schedule.TaskBlocked {
			lines = append(lines, t.ID+": "+text.Line(t.Detail))
		}
	}
	for _, step := range report.NextSteps(run) {
		lines = append(lines, step.Command+"  # "+step.Why)
	}
	return strings.Join(lines, "\n  ")
}

// refusals say why work was refused, without the output that a detail may hold.
var refusals = map[job.Reason]string{
	job.ReasonScope:        "The change went outside what the agent may write.",
	job.ReasonVerification: "The change did not pass the checks.",
	job.ReasonValidation:   "The change did not pass the checks.",
	job.ReasonReview:       "The change did not pass review.",
	job.ReasonConflict:     "The change conflicts with another.",
}

// answerOf returns what t has made of the item with this number.
func answerOf(t *schedule.Task, number int) answer {
	switch {
	case t.Status == schedule.TaskPassed && !t.Landed() && len(t.Result().Files) > 0:
		return answer{Text: refusals[job.ReasonValidation]}
	case t.Status != schedule.TaskPassed:
		return answer{Text: refusals[t.Reason]}
	}
	a := answer{Passed: true, Changed: len(t.Result().Files) > 0, Text: t.Report.Summary}
	for _, j := range t.Jobs {
		if j.Kind != job.Work || j.Result == nil {
			continue
		}
		for _, d := range j.Result.Report.Dispositions {
			if d.Comment() == number {
				a.Changed, a.Text = d.Applied && len(t.Result().Files) > 0, cmp.Or(d.Reason, t.Report.Summary)
			}
		}
	}
	return a
}
