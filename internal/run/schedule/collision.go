package schedule

import (
	"fmt"
	"slices"
	"time"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/text"
)

// While agents write side by side, the run looks at their files now and then. Two
// whose work would conflict hear of it once, while they can still keep apart.

// CompareDrafts waits a while, and then looks for conflicts among the files of
// the [State.Writers]. Like a [Timer], it keeps no run going. Its fact is [DraftsCompared].
type CompareDrafts struct{ Round int }

func (CompareDrafts) effect()     {}
func (CompareDrafts) background() {}

// KeepsRunGoing reports whether a run that has nothing else to do waits for effect.
func KeepsRunGoing(effect Background) bool {
	switch effect.(type) {
	case Timer, CompareDrafts:
		return false
	}
	return true
}

// DraftsCompared is what a [CompareDrafts] has found.
type DraftsCompared struct {
	CompareDrafts
	Collisions []Collided
}

func (f DraftsCompared) apply(s *State, _ time.Time) error {
	s.process.drafts = DraftsCompared{CompareDrafts{f.Round + 1}, f.Collisions}
	return nil
}

// Collided is two workers' unfinished work having begun to conflict.
type Collided struct {
	Workers [2]string `json:"workers"`
	Paths   []string  `json:"paths"`
}

func (f Collided) apply(s *State, _ time.Time) error {
	s.note(f.Note())
	return s.record(f, f.Workers[:]...)
}

func (Collided) change(*Task) {}

// Note is what the person is told.
func (f Collided) Note() string {
	return fmt.Sprintf("%s and %s began to change the same lines of %s", f.Workers[0], f.Workers[1], text.Paths(f.Paths, 5))
}

// CollidesWith returns the workers whose work has begun to conflict with the files that t is writing.
func (t *Task) CollidesWith() (others []string) {
	if t.Writing() == nil {
		return nil
	}
	for _, f := range all[Collided](t.since(is[JobStarted])) {
		others = append(others, where(f.Workers[:], func(id string) bool { return id != t.ID })...)
	}
	return others
}

// Writing returns the job in which the task's files are being written, or nil.
func (t *Task) Writing() *Job {
	if j := t.active; j != nil && j.Kind == job.Work && t.Spec.Archetype.Writes() {
		return j
	}
	return nil
}

// Writers returns the tasks whose files are being written on this machine, and may yet merge.
func (s *State) Writers() []*Task {
	var writers []*Task
	for _, j := range s.running {
		if t := s.tasks[j.Worker]; s.Plan.Remote.Git == "" && t != nil && t.Writing() == j && j.committed == nil && !j.abandoned() && !t.SetAside() {
			writers = append(writers, t)
		}
	}
	return writers
}

// MayCollide reports whether a conflict between the files of t and other would be
// news, and an agent could hear of it. Their scopes may still keep them apart.
func (t *Task) MayCollide(other *Task) bool {
	if t == other || t.Spec.Agent == "" && other.Spec.Agent == "" || t.Spec.Competes(&other.Spec) {
		return false
	}
	return !slices.ContainsFunc(all[Collided](t.history), func(f Collided) bool { return slices.Contains(f.Workers[:], other.ID) })
}

// watchDrafts tells of the collisions that the last look has found, and asks for the next.
func (p *pass) watchDrafts() {
	if p.decided() || p.halt != nil {
		return
	}
	writers := p.Writers()
	for _, found := range p.process.drafts.Collisions {
		a, b := p.tasks[found.Workers[0]], p.tasks[found.Workers[1]]
		if slices.Contains(writers, a) && slices.Contains(writers, b) && a.MayCollide(b) {
			p.decide(found)
			p.notice(a, collisionNotice(b, found.Paths))
			p.notice(b, collisionNotice(a, found.Paths))
		}
	}
	if slices.ContainsFunc(writers, func(t *Task) bool { return t.Spec.Agent != "" && slices.ContainsFunc(writers, t.MayCollide) }) {
		p.want(p.process.drafts.CompareDrafts)
	}
}

func collisionNotice(other *Task, paths []string) string {
	return fmt.Sprintf("Another worker, %s, is changing the same lines as you in %s, so your work and theirs would conflict. Its task is %q. "+
		"Go on with your own task. Change no more there than it needs: do not move, rename or reformat that code, and put what is new apart from it if you can.",
		other.ID, text.Paths(paths, 10), text.Clip(text.FirstLine(other.Spec.Goal), 200))
}
