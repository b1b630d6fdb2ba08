package schedule

import (
	"slices"
	"time"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
)

// MergeKey is all that a merge's result depends on, so none is made twice.
type MergeKey struct {
	Onto   string `json:"onto"`
	Commit string `json:"commit"`
	// Base is the merge base, where git would not find the right one itself.
	Base   string `json:"base,omitempty"`
	Squash bool   `json:"squash,omitempty"`
	// Reapply is for work that the target has lost, and may yet have in its history.
	Reapply bool `json:"reapply,omitempty"`
	// Rung settles what git cannot. Regenerated says that merge.regenerate does the rest.
	Rung        Rung `json:"rung,omitempty"`
	Regenerated bool `json:"regenerated,omitempty"`
	// Replay says that the result is to be the task's work, and no part of the merged result.
	Replay bool `json:"replay,omitempty"`
	// Rebase merges a copy of Commit that is made on Onto, which leaves Commit's history out.
	Rebase bool `json:"rebase,omitempty"`
}

// Merged is the outcome of a [MergeBranch].
type Merged struct {
	Worker string   `json:"worker"`
	Key    MergeKey `json:"merge"`
	// Result holds conflict markers if there are Conflicts.
	Result     Snapshot        `json:"result"`
	Conflicts  []Conflict      `json:"conflicts,omitempty"`
	Violations []job.Violation `json:"violations,omitempty"`
	// ResolvedBy is the job that settled this merge's conflicts.
	ResolvedBy job.ID `json:"resolved_by,omitempty"`
	// Settled lists the conflicts that rungs have settled in Result.
	Settled []Hunk `json:"settled,omitempty"`
}

// Clean reports whether Result can be built on.
func (f Merged) Clean() bool { return len(f.Conflicts) == 0 && len(f.Violations) == 0 }

func (f Merged) apply(s *State, _ time.Time) error {
	m := &Merge{Merged: f}
	s.merges[f.Key], s.Merges = m, append(s.Merges, m)
	s.process.timePassed()
	return nil
}

// Published is the integration branch having been moved.
type Published struct {
	Commit string `json:"commit"`
}

func (f Published) apply(s *State, _ time.Time) error {
	s.Integration, s.process.survey = f.Commit, nil
	return nil
}

// Landing is the intent to move the target. It is durable before the target
// moves, so that a crash midway can be finished.
type Landing struct {
	From string   `json:"from"`
	To   Snapshot `json:"to"`
	// Validated is the tree that passed. It is To's, unless the merge report
	// was committed on top.
	Validated string `json:"validated"`
	// Workers are the writers whose work this lands, in merge order.
	Workers []string `json:"workers,omitempty"`
	// Batch is the target's move, if other runs land in it too. From and To then
	// span this run's part, and Validated is the tree of the whole.
	Batch job.Change `json:"batch,omitzero"`
}

// inBatch reports whether f is part of a batch. f may be nil.
func (f *Landing) inBatch() bool { return f != nil && f.Batch.Commit != "" }

func (f Landing) apply(s *State, _ time.Time) error {
	s.Landing, s.process.move = &f, nil
	return nil
}

// Withdrawn is a landing given up before it had changed anything. Whether to
// land is then decided afresh.
type Withdrawn struct{}

func (Withdrawn) apply(s *State, _ time.Time) error {
	s.Landing = nil
	return nil
}

// Landed is the target having moved. It ends the run, for now.
type Landed struct {
	Landing
}

func (f Landed) apply(s *State, at time.Time) error {
	if f.From != f.To.Commit {
		s.LandedAt = at
	}
	s.Status, s.Detail, s.halt = StatusLanded, "", nil
	s.Base, s.Landing, s.Landings = f.To, nil, append(s.Landings, f)
	s.cameToRest()
	err := s.each(f.Workers, func(t *Task) { t.record(landed{t.Result().Commit}) })
	// Work that is left may yet be checked again and merged, and still holds the lost commits.
	s.rewritten = s.rewritten && slices.ContainsFunc(s.AllTasks, func(t *Task) bool { return !t.outcome().Landed() && t.Result().Commit != "" })
	return err
}

// Proposing is the intent to push Commit for review. It is durable before the
// push, so that a later one knows what it may replace.
type Proposing struct {
	Commit string           `json:"commit"`
	As     plan.PullRequest `json:"as,omitzero"`
	// Stack, if As asks for one, is pushed in place of Commit, which is all of its work.
	Stack []Part `json:"stack,omitempty"`
}

func (f Proposing) apply(s *State, _ time.Time) error {
	for _, part := range f.Stack {
		s.Pushed = append(s.Pushed, part.Head.Commit)
	}
	s.Pushed, s.process.proposing = append(s.Pushed, f.Commit), f.Commit
	s.ProposedAs, s.Stack = f.As, f.Stack
	return nil
}

// Proposed is the result having been pushed for review instead of landed.
type Proposed struct {
	URL string `json:"url,omitempty"`
	// StackURLs has the pull request of each part, by worker.
	StackURLs map[string]string `json:"stack_urls,omitempty"`
	Detail    string            `json:"detail"`
}

func (f Proposed) apply(s *State, _ time.Time) error {
	s.Status, s.Detail, s.ProposalURL, s.halt = StatusProposed, f.Detail, f.URL, nil
	s.StackURLs = f.StackURLs
	s.cameToRest()
	return nil
}

// Undone is a run's landings having been taken back.
type Undone struct {
	// Commit is where the target was left.
	Commit string `json:"commit"`
	Detail string `json:"detail"`
}

func (f Undone) apply(s *State, _ time.Time) error {
	s.Status, s.Detail = StatusUndone, f.Detail
	for _, t := range s.Tasks {
		t.record(Lost{})
	}
	return nil
}
