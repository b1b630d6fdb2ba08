package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
)

// Started is a run's first event.
type Started struct {
	Version int    `json:"version"`
	Run     string `json:"run"`
	// Key is the same for every start that is to continue this run.
	Key      string     `json:"key"`
	PlanPath string     `json:"plan_path,omitempty"`
	Invoked  Invocation `json:"invoked,omitzero"`
	Base     Snapshot   `json:"base"`
	Plan     *plan.Plan `json:"plan"`
	// Fresh says that the person asked to start over, so what failed in earlier runs gets another try.
	Fresh bool `json:"fresh,omitempty"`
}

func (f Started) apply(s *State, at time.Time) error {
	*s = State{
		Run: f.Run, Key: f.Key, PlanPath: f.PlanPath, Invoked: f.Invoked, Base: f.Base, Fresh: f.Fresh,
		Status: StatusRunning, Phase: archetypes.Explore, StartedAt: at, ResumedAt: at,
		Barriers:      map[archetypes.Phase]BarrierJudged{},
		tasks:         map[string]*Task{},
		groups:        map[string]*Group{},
		jobs:          map[job.ID]*Job{},
		merges:        map[MergeKey]*Merge{},
		verifications: map[verified]*Job{},
		validations:   map[string][]*Job{},
		finalReviews:  map[string]*Job{},
	}
	return s.setPlan(f.Plan)
}

func (s *State) setPlan(p *plan.Plan) error {
	if p == nil {
		return errors.New("no plan")
	}
	for _, t := range s.AllTasks {
		t.retired = true
	}
	s.Plan, s.AllTasks = p, nil
	for _, spec := range p.Workers {
		t := s.tasks[spec.ID]
		if t == nil {
			t = &Task{ID: spec.ID, Status: TaskPlanned}
			s.tasks[spec.ID] = t
		}
		t.Spec, t.retired = spec, false
		s.AllTasks = append(s.AllTasks, t)
	}
	for _, t := range s.AllTasks {
		for _, id := range t.Spec.DependsOn {
			if d := s.tasks[id]; d == nil || d.retired {
				return fmt.Errorf("%s depends on %q, which is not in the plan", t.ID, id)
			}
		}
	}
	for rank, id := range p.MergeOrder() {
		s.tasks[id].rank = rank
	}
	s.groupTasks()
	s.listTasks()
	return nil
}

// Resumed is a new process taking the run up.
type Resumed struct {
	// Renewed workers get their attempts anew.
	Renewed []string `json:"renewed,omitempty"`
	// Retry drops every red validation, refused merge and adverse final review.
	Retry bool `json:"retry,omitempty"`
	// Red lists the trees whose validations Retry leaves as they are.
	Red []string `json:"red,omitempty"`
	// Pruned lists merge commits that git has collected since.
	Pruned []string `json:"pruned,omitempty"`
	// Invoked, if set, replaces the earlier invocation.
	Invoked Invocation `json:"invoked,omitzero"`
}

func (f Resumed) apply(s *State, at time.Time) error {
	s.Status, s.Detail, s.ResumedAt, s.halt = StatusRunning, "", at, nil
	s.Invoked = cmp.Or(f.Invoked, s.Invoked)
	s.Unread, s.StoppedForTasks, s.refusedSinceStop, s.process.Resume = false, false, nil, false
	maps.DeleteFunc(s.merges, func(_ MergeKey, m *Merge) bool {
		return slices.Contains(f.Pruned, m.Result.Commit) || !m.Clean() && (f.Retry || m.awaitsResolver())
	})
	maps.DeleteFunc(s.finalReviews, func(_ string, review *Job) bool {
		return review.ended(job.Blocked) || f.Retry && !review.accepted()
	})
	if f.Retry {
		maps.DeleteFunc(s.validations, func(tree string, _ []*Job) bool {
			return !s.Validation(tree).Passed() && !slices.Contains(f.Red, tree)
		})
	}
	return s.each(f.Renewed, (*Task).renew)
}

// TasksAdded is the plan having grown by a request.
type TasksAdded struct {
	Workers []plan.Worker `json:"workers"`
	Follows string        `json:"follows,omitempty"`
}

func (f TasksAdded) apply(s *State, _ time.Time) error {
	grown := *s.Plan
	grown.Workers = slices.Concat(grown.Workers, f.Workers)
	if err := s.setPlan(&grown); err != nil {
		return err
	}
	for _, spec := range f.Workers {
		t := s.tasks[spec.ID]
		t.added, t.follows = true, f.Follows
	}
	clear(s.Barriers)
	return nil
}

// Replanned is a change of plan, with what it outdates.
type Replanned struct {
	Rerun      []string `json:"rerun,omitempty"`
	Replay     []string `json:"replay,omitempty"`
	Recheck    []string `json:"recheck,omitempty"`
	Unblock    []string `json:"unblock,omitempty"`
	Revalidate bool     `json:"revalidate,omitempty"`
	// Afresh names the workers whose next attempt is not to start from their last.
	Afresh []string `json:"afresh,omitempty"`
	// Rereview names the reviewers whose verdicts no longer count.
	Rereview []string   `json:"rereview,omitempty"`
	Plan     *plan.Plan `json:"plan"`
}

func (f Replanned) apply(s *State, _ time.Time) error {
	before := s.Plan
	if err := s.setPlan(f.Plan); err != nil {
		return err
	}
	if before.Sandbox != f.Plan.Sandbox || !slices.Equal(before.Writable, f.Plan.Writable) {
		s.dropDenials()
	}
	if f.Revalidate {
		clear(s.validations)
	}
	clear(s.Barriers)
	s.process.Plan, s.process.branches = nil, nil
	for _, role := range f.Rereview {
		delete(s.finalReviews, role)
		for _, t := range s.AllTasks {
			t.record(reviewerChanged{role})
		}
	}
	maps.DeleteFunc(s.merges, func(_ MergeKey, m *Merge) bool { return !m.Clean() || slices.Contains(f.Recheck, m.Worker) })
	return errors.Join(
		s.record(rewritten{}, f.Rerun...), s.record(Outdated{}, f.Replay...), s.record(gatesChanged{}, f.Recheck...),
		s.each(f.Unblock, (*Task).renew), s.record(filesDropped{}, f.Afresh...))
}

// Rebased is the target found at a new tip.
type Rebased struct {
	Base Snapshot `json:"base"`
	// Rewritten says that the new tip does not descend from the old one.
	Rewritten bool `json:"rewritten,omitempty"`
}

func (f Rebased) apply(s *State, _ time.Time) error {
	s.Base, s.Landing, s.process.branches = f.Base, nil, nil
	s.rewritten = s.rewritten || f.Rewritten
	return nil
}

// PhaseEntered is the run reaching a phase, or going back to one.
type PhaseEntered struct {
	Phase archetypes.Phase `json:"phase"`
}

func (f PhaseEntered) apply(s *State, _ time.Time) error {
	s.Phase = f.Phase
	return nil
}

// BarrierJudged is the verdict on a phase whose workers have all settled.
type BarrierJudged struct {
	Phase   archetypes.Phase `json:"phase"`
	Verdict Barrier          `json:"verdict"`
	Passed  int              `json:"passed"`
	Total   int              `json:"total"`
}

func (f BarrierJudged) apply(s *State, _ time.Time) error {
	s.Barriers[f.Phase] = f
	return nil
}

// Noted is something that the person should know.
type Noted struct {
	Text string `json:"text"`
}

func (f Noted) apply(s *State, _ time.Time) error {
	s.note(f.Text)
	return nil
}

func (s *State) note(text string) {
	if !slices.Contains(s.Notes, text) {
		s.Notes = append(s.Notes, text)
	}
}

// dropDenials takes back the notes on what the sandbox has denied.
func (s *State) dropDenials() {
	s.Notes = slices.DeleteFunc(slices.Clone(s.Notes), func(note string) bool {
		return slices.ContainsFunc(s.Jobs, func(j *Job) bool { return j.Result != nil && slices.Contains(j.Result.Denials, note) })
	})
}

// Halted winds the run down: its jobs are cancelled, and once they have saved
// their work it stops with this status.
type Halted struct {
	Status Status `json:"status"`
	Detail string `json:"detail,omitempty"`
}

func (f Halted) apply(s *State, _ time.Time) error {
	if s.halt == nil || f.Status == StatusAborted { // after any other halt, the run may go on
		s.halt = &f
	}
	s.process.Resume = false // an abort that arrives first wins
	// A landing that waits has touched nothing; one that broke must be finished.
	if f.Status == StatusWaiting {
		s.Landing = nil
	}
	return nil
}

// Stopped is the run coming to rest without landing.
type Stopped struct {
	Status Status `json:"status"`
	Detail string `json:"detail,omitempty"`
	// Unread says that the run waits for the person to read new code.
	Unread bool `json:"unread,omitempty"`
}

func (f Stopped) apply(s *State, _ time.Time) error {
	s.Obstructed = s.halt != nil && s.halt.Status == StatusWaiting
	s.Status, s.Detail, s.Unread, s.halt = f.Status, f.Detail, f.Unread, nil
	s.process.Resume = false // as for Halted
	s.StoppedForTasks = s.NeedsPerson()
	s.cameToRest()
	for _, t := range s.AllTasks {
		if t.Status == TaskRunning {
			t.Status = TaskPlanned
		}
	}
	return nil
}

// cameToRest notes that the run has stopped or ended, and the person is told how it stands.
func (s *State) cameToRest() {
	s.process.news++
	if s.Status != StatusInterrupted {
		s.shown = shown{len(s.Jobs), s.Phase}
	}
}
