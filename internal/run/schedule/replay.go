package schedule

import (
	"slices"
	"time"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/text"
)

// This file holds the rules that keep an agent from doing its work twice. Finished
// work is replayed: its diff is applied to a new start and taken through the gates.
// Any other work is carried: the agent goes on from its files.

// Outdated says that what a task started from has changed. The task keeps its
// work, which needs a new start, and gets its attempts again.
type Outdated struct {
	Worker string `json:"worker"`
	Detail string `json:"detail"`
}

func (f Outdated) apply(s *State, _ time.Time) error { return s.record(f, f.Worker) }

func (Outdated) change(t *Task) {
	t.endAttempt(StageSuperseded)
	t.setStatus(TaskPlanned, "", "")
}

// keepsWork reports whether the task's work is worth more than doing it again, as a command's is not.
func (t *Task) keepsWork() bool {
	return t.Spec.Agent != "" && t.Spec.Branch == "" && t.Spec.Archetype.Writes()
}

// outdate is the decision to give the task a new start, for the given cause.
func (t *Task) outdate(detail string) Fact {
	if t.keepsWork() {
		return Outdated{Worker: t.ID, Detail: detail}
	}
	return Invalidated{Worker: t.ID, Detail: detail}
}

// outdated reports whether Work has been [Outdated].
func (t *Task) outdated() bool { return slices.ContainsFunc(t.since(is[jobEnded]), is[Outdated]) }

// lastWork returns the latest job that left files which the task still has, or
// nil, and the facts since it started. The job may have been cancelled.
func (t *Task) lastWork() (*Job, []taskFact) {
	if !t.keepsWork() {
		return nil, nil
	}
	var wasLost, wasRewritten bool
	for i, f := range slices.Backward(t.history) {
		switch f := f.(type) {
		case JobStarted:
			j := t.Jobs[slices.IndexFunc(t.Jobs, func(j *Job) bool { return j.ID == f.ID })]
			if j.leftOwnFiles() {
				return j, t.history[i+1:]
			}
		case Lost:
			wasLost = true
		case rewritten:
			wasRewritten = true
		case landed:
			if !wasLost {
				return nil, nil
			}
		case Refused:
			if f.GivenUp && wasRewritten {
				return nil, nil
			}
		case Invalidated, filesDropped:
			return nil, nil
		}
	}
	return nil, nil
}

// leftOwnFiles reports whether j's result spans the work of its task, and no other.
func (j *Job) leftOwnFiles() bool {
	if j.Result == nil || j.Result.Commit == "" {
		return false
	}
	// A person's commit that does not descend from the start may hold other work than its inputs.
	measured := !j.ended(job.Interrupted) && (len(j.Inputs) == 0 || j.Result.Base == j.Start)
	return j.Kind == job.Work || j.Kind == job.Check && measured
}

// carry is the earlier work that an agent's next attempt starts from, or the zero value.
func (t *Task) carry() job.Change {
	if j, _ := t.lastWork(); j != nil {
		return j.Result.Change()
	}
	return job.Change{}
}

// dropsFix reports whether the task's next attempt starts without a person's fix.
func (t *Task) dropsFix() bool {
	j, since := t.lastWork()
	return t.unlandedFix() != "" && (j == nil || slices.ContainsFunc(since, is[Adopted]))
}

// ByHand reports whether commit is work of the task's that was made outside the run.
func (t *Task) ByHand(commit string) bool {
	return slices.ContainsFunc(all[Adopted](t.history), func(f Adopted) bool { return f.Commit == commit })
}

// replayable returns the job that finished the task, if nothing has spoken against
// its work since. Otherwise it returns nil.
func (t *Task) replayable() *Job {
	j, since := t.lastWork()
	asksForMore := func(f taskFact) bool { return is[Refused](f) || is[Answered](f) || is[SentBack](f) || startsOver(f) }
	if j == nil || slices.ContainsFunc(since, asksForMore) || len(stubsIn(j.Result.Report)) > 0 {
		return nil
	}
	if j.Passed() || j.ended(job.Interrupted) && j.committed != nil {
		return j
	}
	return nil
}

// replay applies t's finished work to a new start, and has it checked there. It
// reports whether that is under way. If not, the task needs its agent.
func (p *pass) replay(t *Task, from Snapshot, inputs []Input) bool {
	work := t.replayable()
	// What a synthesizer writes is about the workers before it.
	if work == nil || t.seesAll() && !slices.Equal(workersOf(work.Inputs), workersOf(inputs)) {
		return false
	}
	// An earlier replay lacks the lines that its start had too, and this start may not have them.
	written := t.original(work).Result
	m := p.climb(t, MergeKey{Onto: from.Commit, Commit: written.Commit, Base: written.Base, Squash: true, Reapply: true, Replay: true})
	switch {
	case m == nil:
		return true
	case !m.Clean():
		return false
	}
	p.start(JobStarted{
		Kind: job.Check, Worker: t.ID, Attempt: t.Current().Number, Start: from.Commit, Inputs: inputs,
		Subject: job.Change{Base: from.Commit, Commit: m.Result.Commit}, Replays: work.Result.Tree,
	})
	return true
}

// workersOf returns whose the inputs are, sorted.
func workersOf(inputs []Input) []string {
	ids := text.Each(inputs, func(input Input) string { return input.Worker })
	slices.Sort(ids)
	return ids
}

// replayed reports whether the task's attempts began with a replay, which uses up none.
func (t *Task) replayed() bool {
	return slices.ContainsFunc(jobsIn(t.since(resetsAttempts), job.Check), func(j *Job) bool { return j.Replays != "" })
}

// HasDiffOf reports whether the task's work is tree, or has come from it by replays alone.
func (t *Task) HasDiffOf(tree string) bool {
	trees := []string{t.Result().Tree}
	for _, j := range slices.Backward(t.Jobs) {
		if j.Replays != "" && j.Result != nil && slices.Contains(trees, j.Result.Tree) {
			trees = append(trees, j.Replays)
		}
	}
	return tree != "" && slices.Contains(trees, tree)
}

// original returns the job whose work j has by replays, or j itself.
func (t *Task) original(j *Job) *Job {
	for _, earlier := range slices.Backward(t.Jobs) {
		if j.Replays != "" && earlier.index < j.index && earlier.leftOwnFiles() && earlier.Result.Tree == j.Replays {
			j = earlier
		}
	}
	return j
}

// movesBranch reports whether the job gives its task's branch a new commit.
func (f JobStarted) movesBranch() bool { return f.Kind == job.Work && !f.Spare || f.Replays != "" }
