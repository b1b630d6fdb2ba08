package effects

import (
	"sync"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/schedule"
)

// mailbox holds the messages for one running job.
type mailbox struct {
	inbox chan job.Message
	// posted has the messages that have been put in inbox.
	posted map[job.MessageID]bool
}

func newMailbox() mailbox {
	return mailbox{inbox: make(chan job.Message, 64), posted: map[job.MessageID]bool{}}
}

func (w *world) passOn(effect schedule.PassOn) error {
	box := w.mailboxes[effect.Job]
	if box.posted[effect.Message.ID] {
		return nil
	}
	message, err := w.Run.RevealMessage(effect.Message)
	if err != nil {
		return err
	}
	select {
	case box.inbox <- message:
		box.posted[message.ID] = true
	default: // the run asks again
	}
	return nil
}

// outputTo returns an output that tells the run how far a job has come. A job may
// repeat itself; the journal does not.
func outputTo(id job.ID, tell func(schedule.Fact)) job.Output {
	var known sync.Map
	tellOnce := func(fact schedule.Fact) {
		if _, repeated := known.LoadOrStore(fact, true); !repeated {
			tell(fact)
		}
	}
	out := job.Discard
	out.Delivered = func(message job.MessageID) { tellOnce(schedule.Delivered{Job: id, Message: message}) }
	out.Conversing = func(c job.Conversation) { tellOnce(schedule.Conversing{Job: id, Conversation: c}) }
	out.Committed = func(work job.Result) { tell(schedule.Committed{Job: id, Result: work}) }
	return out
}
