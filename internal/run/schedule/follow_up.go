package schedule

import (
	"slices"

	"github.com/orch/orch/internal/job"
)

// BuildsOn reports whether t depends on other, directly or not.
func (s *State) BuildsOn(t, other *Task) bool {
	built := map[string]bool{other.ID: true}
	for _, later := range s.order {
		if slices.ContainsFunc(later.Spec.DependsOn, func(id string) bool { return built[id] }) {
			built[later.ID] = true
		}
	}
	return t != other && built[t.ID]
}

// Added reports whether a request has added the task to its run.
func (t *Task) Added() bool { return t.added }

// Follows returns the task that t was added as a follow-up to, or nil. Of candidates, it is the one that is picked.
func (s *State) Follows(t *Task) *Task {
	if earlier := s.Task(t.follows); earlier != nil {
		return earlier.outcome()
	}
	return nil
}

// describeFollowUp gives the job of a follow-up the context of the work that it follows.
func (s *State) describeFollowUp(j *job.Job, t *Task) {
	earlier := s.Follows(t)
	if earlier == nil {
		return
	}
	j.Briefing.Follows = &job.Earlier{Worker: earlier.ID, Goal: earlier.Spec.Goal, Change: earlier.Result().Change()}
	// Candidates would write into one conversation, and read each other's work there.
	if j.Kind == job.Work && len(t.Jobs) == 1 && t.Group == nil {
		j.Resume = earlier.Conversation()
	}
}
