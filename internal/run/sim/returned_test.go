package sim

import (
	"fmt"
	"slices"
	"testing"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/schedule"
)

// talker is an agent whose conversations can go on.
const talker = "talker"

func conversationOf(j job.Job) job.Conversation {
	switch {
	case j.Kind != job.Work || j.Worker.Agent != talker || !j.Worker.Archetype.Writes():
		return job.Conversation{}
	case j.Resume.ID != "":
		return j.Resume
	}
	return job.Conversation{Agent: talker, ID: string(j.ID)}
}

// checkConversation is for a job that has just started.
func (w *world) checkConversation(started schedule.JobStarted) {
	if resume := w.state.Describe(started.ID).Resume; started.Kind != job.Work && resume.ID != "" {
		violate("%s goes on with the conversation %s", started.ID, resume.ID)
	}
}

// checkOwnRef holds that a job which has just started shares its ref with no other.
// After a crash, what that one wrote would pass for this one's work, on this one's start.
func (w *world) checkOwnRef(started schedule.JobStarted) {
	ref := w.state.SaveRef(w.state.Job(started.ID))
	for _, j := range w.state.Jobs {
		if j.ID != started.ID && j.Worker == started.Worker && j.Attempt == started.Attempt && w.state.SaveRef(j) == ref {
			violate("%s and %s both save to %s", j.ID, started.ID, ref)
		}
	}
}

// TestRefusalsGoBackToTheirAgent gives each job of a worker with two attempts as
// its attempt and the job in which its conversation began.
func TestRefusalsGoBackToTheirAgent(t *testing.T) {
	t.Parallel()
	for does, want := range map[habit][]string{
		failsOnce: {"1 001-work-w0", "1 001-work-w0"},
		sloppy:    {"1 001-work-w0", "1 001-work-w0"},
		strays:    {"1 001-work-w0", "1 001-work-w0", "1 001-work-w0", "2 004-work-w0", "2 004-work-w0", "2 004-work-w0"},
		fails:     {"1 001-work-w0", "2 002-work-w0"},
	} {
		workers := agents(1)
		workers[0].Agent, workers[0].Goal, workers[0].Verification, workers[0].MaxAttempts = talker, does, []string{"verify"}, 2
		w := newWorld(planOf(workers...), files{}, 1)

		violated := attempt(func() { w.process(schedule.Asked{}) })

		var got []string
		for _, j := range w.state.Jobs {
			if j.Kind == job.Work {
				got = append(got, fmt.Sprint(j.Attempt, " ", j.Result.Conversation.ID))
			}
		}
		if landed := w.state.Task("w0").Landed(); violated != "" || !slices.Equal(got, want) || landed != (does == failsOnce || does == sloppy) {
			t.Errorf("%s: got %q, want %q; landed: %t %s", does, got, want, landed, violated)
		}
	}
}
