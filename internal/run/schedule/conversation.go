package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/orch/orch/internal/job"
)

// Conversing is a job's agent having named its conversation.
type Conversing struct {
	Job          job.ID           `json:"job"`
	Conversation job.Conversation `json:"conversation"`
}

func (f Conversing) apply(s *State, _ time.Time) error {
	j := s.jobs[f.Job]
	if j == nil {
		return fmt.Errorf("no job %q", f.Job)
	}
	j.conversation = f.Conversation
	return nil
}

// lastConversation returns the one that j's agent has ended in or, failing that, has last named.
func (j *Job) lastConversation() job.Conversation {
	if j.Result == nil {
		return j.conversation
	}
	return cmp.Or(j.Result.Conversation, j.conversation)
}

// Conversation returns the latest that the task's agent has had while it worked, or the zero value.
func (t *Task) Conversation() job.Conversation {
	for _, j := range slices.Backward(t.Jobs) {
		if c := j.lastConversation(); j.Kind == job.Work && c.ID != "" {
			return c
		}
	}
	return job.Conversation{}
}

// resumable returns the conversation for t's agent to go on with, or the zero value.
func (s *State) resumable(t *Task) job.Conversation {
	endsIt := func(f taskFact) bool {
		refused, _ := f.(Refused)
		return refused.Afresh || refused.GivenUp || is[Invalidated](f) || is[filesDropped](f)
	}
	conversed := func(started JobStarted) bool { return s.jobs[started.ID].lastConversation().ID != "" }
	if !slices.ContainsFunc(all[JobStarted](t.since(endsIt)), conversed) {
		return job.Conversation{}
	}
	return t.Conversation()
}
