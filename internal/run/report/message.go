package report

import (
	"slices"

	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

// MessageState says whether m has reached its worker.
func MessageState(s text.Screen, m schedule.Message) string {
	if m.Delivered {
		return s.Paint(text.Faint, "delivered")
	}
	return s.Paint(text.Yellow, "not delivered yet")
}

// WhenHeard says, of a task that has just been told something, when its agent gets that.
func WhenHeard(run *store.Run, t *schedule.Task) string {
	switch {
	case t.Status == schedule.TaskBlocked:
		return "It gets the message once it goes on; it waits for `" + firstSteps(t)[0].Command + "`."
	case run.Live && t.AtWork():
		return "It is at work, and gets the message at its next step."
	case len(t.Jobs) == 0:
		return "It has not started, and gets the message in its brief."
	}
	return "It goes on from its files with the message, at no cost in attempts."
}

// messages lists what the workers have been told, with what is not delivered first.
func (s *summary) messages() []string {
	var waiting, delivered [][]string
	for _, t := range s.run.Tasks {
		for _, m := range t.Messages() {
			row := []string{t.ID, MessageState(s.Screen, m), text.Clip(text.Line(m.Text), 200)}
			if m.Delivered {
				delivered = append(delivered, row)
			} else {
				waiting = append(waiting, row)
			}
		}
	}
	rows := slices.Concat(waiting, delivered)
	return append(text.Each(text.Columns(rows[:min(len(rows), maxRows)]), s.inner().Fit), s.more(len(rows))...)
}

// describeSteering is [EventLine] for messages, and for a person attaching.
func describeSteering(s *schedule.State, fact schedule.Fact) (who, what string) {
	switch f := fact.(type) {
	case schedule.Told:
		if !f.Notice { // the person hears of its cause
			return text.List(f.Workers, 5), "told: " + text.FirstLine(f.Text)
		}
	case schedule.Delivered:
		if t := s.Task(s.Job(f.Job).Worker); t != nil {
			return t.ID, text.After("has read: ", text.FirstLine(t.FirstDelivery(f).Text))
		}
	case schedule.SentBack:
		return f.Worker, "goes on from its files, to act on a message"
	case schedule.Attached:
		return f.Worker, "attached; it waits until you leave"
	case schedule.Detached:
		return f.Worker, "no longer attached"
	}
	return "", ""
}
