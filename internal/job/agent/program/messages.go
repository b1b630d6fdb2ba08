package program

import (
	"sync"

	"github.com/orch/orch/internal/job"
)

// messages is the part of a session that follows each message on its way to the model.
type messages struct {
	// sent holds those that the program has yet to put into its conversation, by
	// the id under which it knows them.
	sent map[string]job.MessageID
	// included holds those that are in the conversation. The model's next answer shows that it has them.
	included []job.MessageID
	// idle means that the program has ended its turn, and closed that it takes nothing more.
	idle, closed bool

	done      <-chan struct{}
	listening sync.WaitGroup
}

// Wording is how a model is given a message. The lead also keeps a program
// from taking the text for one of its own commands.
func Wording(m job.Message) string {
	return "A message for you:\n\n" + m.Text + "\n\nHeed it as you go on with your task. Your scope is as before, and so is how you report at the end."
}

// listen calls pass, with mu held, for each message that comes while the program
// can take one. What becomes of any other is the caller's to decide.
func (s *session) listen(pass func(job.Message)) {
	s.listening.Go(func() {
		for {
			select {
			case <-s.done:
				return
			case m := <-s.req.Inbox:
				s.mu.Lock()
				s.req.Received(m)
				if !s.closed && !s.ended() {
					s.logf("< %s", m.Text)
					pass(m)
				}
				s.mu.Unlock()
			}
		}
	})
}

// stopFor ends a program that cannot be told anything as it runs, so that it can
// be started again with the message.
func (s *session) stopFor(m job.Message) {
	if !s.concluded && !m.Notice {
		s.end.Fault = nil // of a retry that is under way
		s.cancel()
	}
}

// expect notes that a message has been sent to the program under an id.
func (s *session) expect(id string, m job.Message) {
	if s.sent == nil {
		s.sent = map[string]job.MessageID{}
	}
	s.sent[id] = m.ID
}

// queued notes that the program holds the message sent as id for its next request.
func (s *session) queued(id string) {
	if s.sent[id] != "" {
		s.logf("  queued for its next request")
	}
}

// include notes that the program has put the message sent as id into its conversation.
func (s *session) include(id string) {
	if message, ok := s.sent[id]; ok {
		delete(s.sent, id)
		s.included = append(s.included, message)
	}
}

// drop notes that the program will not take the message sent as id.
func (s *session) drop(id string) {
	delete(s.sent, id)
	s.closeIfDone()
}

// deliver notes that the model has all that its conversation holds.
func (s *session) deliver() {
	for _, id := range s.included {
		if id != "" { // the session's own have none
			s.req.Delivered(id)
		}
	}
	s.included = nil
}

// turnBegan notes that the program is at work again, so that its last result no longer stands.
func (s *session) turnBegan() { s.idle, s.concluded = false, false }

// turnEnded lets the program exit, unless a message that it holds is about to start another turn.
func (s *session) turnEnded() {
	s.idle, s.calls = true, nil
	s.closeIfDone()
}

func (s *session) closeIfDone() {
	if s.idle && !s.closed && (len(s.sent) == 0 || s.end.Fault != nil || s.ended()) {
		s.closed = true
		s.input.close()
	}
}
