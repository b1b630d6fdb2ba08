package diffview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

// OfRun describes a run and each of its workers. Like the other constructors
// it leaves the diffs to [Review.Load].
func OfRun(run *store.Run) *Review {
	r := &Review{Run: &Run{
		ID: run.ID, Goal: run.Plan.Goal, Status: run.Standing(), Barrier: run.Barrier(), Cause: run.Detail,
		Target: run.Plan.Target, Base: report.Base(run), Usage: report.DescribeUsage(report.Usage(run.Jobs)),
		Validation: report.Validation(run), Verdicts: report.FinalVerdicts(run), Shared: report.SharedPaths(run),
		Notes: run.Notes, Next: report.NextSteps(run),
	}}
	settled := report.SettledHunks(run)
	for _, id := range run.Plan.MergeOrder() {
		r.Changes = append(r.Changes, workerChange(run, run.Task(id), settled))
	}
	for _, g := range run.Groups {
		r.Groups = append(r.Groups, groupOf(run, g))
	}
	for _, j := range run.Jobs {
		interval := Interval{j.Worker, j.Kind, report.Activity(j.JobStarted), report.Outcome(run, j), j.StartedAt, j.FinishedAt}
		switch {
		case j.Result == nil:
			interval.End = run.UpdatedAt
		case j.Result.Verdict != nil:
			interval.Outcome = string(j.Result.Verdict.Decision)
		case j.Kind.GatesWork():
			if t := run.Task(j.Worker); t != nil {
				interval.Outcome = attemptOf(t, j).Outcome
			}
		}
		r.Run.Timeline = append(r.Run.Timeline, interval)
	}
	return r
}

// OfWorker describes one worker's latest work.
func OfWorker(run *store.Run, t *schedule.Task) *Review {
	c := workerChange(run, t, report.SettledHunks(run))
	c.Target = report.Base(run)
	return &Review{Changes: []*Change{c}}
}

func workerChange(run *store.Run, t *schedule.Task, settled []report.SettledHunk) *Change {
	spec, result := t.Spec, latestResult(t)
	c := &Change{
		Name: t.ID, Branch: run.Branch(t), Archetype: string(spec.Archetype),
		Status: string(report.Standing(run, t)), Reason: t.Reason, Cause: t.Detail, Candidate: candidateOf(run, t),
		Goal: spec.Goal, Command: spec.Run, DoneWhen: spec.DoneWhen, AcceptanceCriteria: spec.AcceptanceCriteria, DependsOn: spec.DependsOn,
		Summary: t.Report.Summary, Checks: result.Checks, Violations: t.Violations, Conflicts: t.Conflicts,
		Verdicts: report.Verdicts(t), Rounds: roundsOf(t), Next: report.WorkerSteps(run, t),
	}
	if t.SetAside() && t.Status == schedule.TaskBlocked { // it waits for nothing any more
		c.Reason, c.Cause = "", ""
	}
	for _, hunk := range settled {
		if hunk.Worker == t.ID {
			c.Settled = append(c.Settled, hunk)
		}
	}
	if spec.Archetype.Writes() {
		c.Allowed, c.Forbidden = spec.AllowedArtifacts, spec.ForbiddenArtifacts
	}
	if len(c.Violations) == 0 {
		c.Violations = result.Violations
	}
	if result.Commit != "" {
		c.Diff = Diff{Base: result.Base, Commit: result.Commit}
	}
	if t.Landed() {
		c.Status = string(schedule.StatusLanded)
	}
	for _, j := range attemptsOf(t) {
		c.Attempts = append(c.Attempts, attemptOf(t, j))
	}
	c.showUnfinished(run, t)
	return c
}

// latestResult is t's result or, if t was given up in the middle of an attempt,
// what that attempt had written.
func latestResult(t *schedule.Task) job.Result {
	if attempts := attemptsOf(t); t.Status == schedule.TaskFailed && len(attempts) > 0 {
		if last := attempts[len(attempts)-1].Result; last.Commit != "" {
			return *last
		}
	}
	return t.Result()
}

// attemptsOf returns the job that had the last word on each finished attempt.
func attemptsOf(t *schedule.Task) []*schedule.Job {
	var jobs []*schedule.Job
	for _, j := range t.Jobs {
		if j.Result == nil || !j.Kind.GatesWork() {
			continue
		}
		if last := len(jobs) - 1; last >= 0 && jobs[last].Attempt == j.Attempt {
			jobs = jobs[:last]
		}
		jobs = append(jobs, j)
	}
	return jobs
}

// attemptOf allows for the gates that come after the job: reviews, merging and validation.
func attemptOf(t *schedule.Task, j *schedule.Job) Attempt {
	a := Attempt{j.Attempt, string(j.Result.Outcome), j.Result.Reason, text.FirstLine(j.Result.Detail)}
	i := slices.IndexFunc(t.Feedback, func(f job.Feedback) bool { return f.Attempt == j.Attempt })
	if stands := j == t.Work && t.Status == schedule.TaskPassed; i >= 0 && j.Passed() && !stands {
		a.Outcome, a.Cause = string(job.Failed), text.FirstLine(t.Feedback[i].Feedback)
		if slices.ContainsFunc(t.Comments(), func(c schedule.SentComment) bool { return c.On == j }) {
			a.Outcome = string(job.Revise)
		}
	}
	return a
}

// OfAttempts describes what changed from each of t's attempts to the next.
func OfAttempts(run *store.Run, t *schedule.Task) (*Review, error) {
	r := &Review{}
	var previous *schedule.Job
	for _, j := range attemptsOf(t) {
		a := attemptOf(t, j)
		c := &Change{
			Name: fmt.Sprintf("%s, attempt %d", t.ID, a.Number), Status: a.Outcome, Reason: a.Reason, Cause: cmp.Or(j.Result.Detail, a.Cause),
			Summary: j.Result.Report.Summary, Checks: j.Result.Checks, Violations: j.Result.Violations,
			Diff: Diff{Base: cmp.Or(j.Result.Base, j.Start), Commit: cmp.Or(j.Result.Commit, j.Start)},
		}
		if previous != nil {
			c.Against, c.Diff = fmt.Sprintf("attempt %d", previous.Attempt), between(previous, j)
		}
		r.Changes, previous = append(r.Changes, c), j
	}
	if previous == nil {
		return nil, fmt.Errorf("%s has finished no attempt yet: it is %s", t.ID, report.Standing(run, t))
	}
	return r, nil
}

// OfResult describes the merged result of a run: what landed last, or would land.
func OfResult(run *store.Run) *Review {
	_, head := run.Accepted()
	base := run.Base.Commit
	if head == run.Base {
		base = report.Base(run)
	}
	return &Review{Changes: []*Change{{
		Name: run.IntegrationBranch(), Against: run.Plan.Target, Target: report.Base(run), Status: string(run.Standing()), Goal: run.Plan.Goal,
		Checks: report.Validation(run), Settled: report.SettledHunks(run), Verdicts: report.FinalVerdicts(run), Diff: Diff{Base: base, Commit: head.Commit},
	}}}
}

// maxCommits bounds the list of a branch's commits.
const maxCommits = 1000

// OfBranch describes any branch: c, with the commits that its diff spans.
func OfBranch(ctx context.Context, repo *git.Repo, c *Change) (*Review, error) {
	log, err := repo.Log(ctx, git.Walk{From: []string{c.Diff.Commit}, Not: []string{c.Diff.Base}, Limit: maxCommits, OldestFirst: true})
	for _, entry := range log {
		c.Commits = append(c.Commits, Commit{ID: entry.ID, Author: entry.Author, Subject: text.Line(entry.Subject)})
	}
	return &Review{Changes: []*Change{c}}, err
}

// Depth is how much of a diff to read.
type Depth bool

// The depths.
const (
	StatOnly  Depth = false
	WithLines Depth = true
)

// Load reads the diffs from git.
func (r *Review) Load(ctx context.Context, repo *git.Repo, depth Depth) error {
	objects := repo.Objects()
	defer objects.Close()
	loading, ctx := errgroup.WithContext(ctx)
	loading.SetLimit(runtime.GOMAXPROCS(0))
	for _, c := range r.Changes {
		for _, round := range c.Rounds {
			loading.Go(func() error { return round.load(ctx, repo, objects, depth) })
		}
		c.Diff.Files = []*File{}
		if c.underWay != nil {
			loading.Go(func() error { return c.loadUnfinished(ctx, repo, depth) })
			continue
		}
		if c.Diff.Base == c.Diff.Commit {
			continue
		}
		loading.Go(func() error {
			if _, err := objects.Commit(ctx, c.Diff.Commit); errors.Is(err, git.ErrNotFound) {
				c.Cause = "its commit, " + text.ShortID(c.Diff.Commit) + ", is no longer in the repository"
				return nil
			}
			err := c.Diff.load(ctx, repo, objects, depth)
			c.Diff.flag(c.Violations)
			return err
		})
	}
	return loading.Wait()
}
