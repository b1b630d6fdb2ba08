package report

import (
	"slices"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/text"
)

// MessageState says whether m has reached its worker.
func MessageState(m schedule.Message) string {
	if m.Delivered {
		return "delivered"
	}
	return "not delivered yet"
}

// messages lists what the workers have been told, with what is not delivered first.
func (s *summary) messages() []string {
	var waiting, delivered [][]string
	for _, t := range s.run.Tasks {
		for _, m := range t.Messages() {
			if m.Delivered {
				delivered = append(delivered, []string{t.ID, s.Paint(text.Faint, MessageState(m)), text.Clip(text.Line(m.Text), 200)})
			} else {
				waiting = append(waiting, []string{t.ID, s.Paint(text.Yellow, MessageState(m)), text.Clip(text.Line(m.Text), 200)})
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
		return text.List(f.Workers, 5), "told: " + text.FirstLine(f.Text)
	case schedule.Delivered:
		if j := s.Job(f.Job); j.Kind == job.Work {
			return j.Worker, "got message " + string(f.Message)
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
