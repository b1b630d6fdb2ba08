package schedule

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"
)

// Event is one line of the journal: a fact, and when it became known.
type Event struct {
	Time time.Time
	Fact Fact
	// Request names the request of the inbox whose first fact this is, or is "".
	Request string
}

// Fact is something that happened, was seen or was decided. The set is closed.
// The JSON form of a fact that is [Stored] is a stored format.
type Fact interface {
	apply(s *State, at time.Time) error
}

// ErrUnknownFact means that a later version of orch wrote the event.
var ErrUnknownFact = errors.New("unknown event")

var storedFacts = sync.OnceValue(func() typeSet[Fact] {
	return newTypeSet(map[string]Fact{
		"started":        Started{},
		"resumed":        Resumed{},
		"replanned":      Replanned{},
		"allowed":        Allowed{},
		"tasks_added":    TasksAdded{},
		"rebased":        Rebased{},
		"phase_entered":  PhaseEntered{},
		"barrier_judged": BarrierJudged{},
		"noted":          Noted{},
		"halted":         Halted{},
		"stopped":        Stopped{},
		"job_started":    JobStarted{},
		"reported":       Reported{},
		"committed":      Committed{},
		"job_finished":   JobFinished{},
		"passed":         Passed{},
		"suspected":      Suspected{},
		"promoted":       Promoted{},
		"refused":        Refused{},
		"blocked":        Blocked{},
		"skipped":        Skipped{},
		"invalidated":    Invalidated{},
		"outdated":       Outdated{},
		"overlapped":     Overlapped{},
		"adopted":        Adopted{},
		"opened":         Opened{},
		"answered":       Answered{},
		"approved":       Approved{},
		"told":           Told{},
		"delivered":      Delivered{},
		"sent_back":      SentBack{},
		"conversing":     Conversing{},
		"attached":       Attached{},
		"detached":       Detached{},
		"collided":       Collided{},
		"picked":         Picked{},
		"unpicked":       Unpicked{},
		"pick_asked":     PickAsked{},
		"merged":         Merged{},
		"unsettled":      Unsettled{},
		"published":      Published{},
		"queued":         Queued{},
		"landing":        Landing{},
		"withdrawn":      Withdrawn{},
		"landed":         Landed{},
		"proposing":      Proposing{},
		"proposed":       Proposed{},
		"lost":           Lost{},
		"undone":         Undone{},
	})
})

// Stored reports whether the journal keeps f. The other facts hold only for the
// process that learns them; what it decides from them is stored.
func Stored(f Fact) bool { return storedFacts().nameOf(f) != "" }

// Type is the name of the event's fact in JSON.
func (e Event) Type() string { return storedFacts().nameOf(e.Fact) }

type eventHeader struct {
	Time    time.Time `json:"time"`
	Type    string    `json:"type"`
	Request string    `json:"request,omitempty"`
}

// MarshalJSON writes the event's own fields and its fact's as one object.
func (e Event) MarshalJSON() ([]byte, error) {
	return marshalBoth(eventHeader{e.Time, e.Type(), e.Request}, e.Fact)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (e *Event) UnmarshalJSON(data []byte) error {
	var header eventHeader
	if err := json.Unmarshal(data, &header); err != nil {
		return err
	}
	fact, known, err := storedFacts().decode(header.Type, data)
	if !known && header.Type != "" {
		return fmt.Errorf("%w %q", ErrUnknownFact, header.Type)
	}
	e.Time, e.Fact, e.Request = header.Time, fact, header.Request
	return err
}

// Apply adds an event to the state. It fails only on an event that cannot
// follow those before it, which means that the journal is damaged.
func (s *State) Apply(e Event) error {
	if _, first := e.Fact.(Started); first != (s.Plan == nil) {
		return errors.New("a run has one started event, and that comes first")
	}
	if err := e.Fact.apply(s, e.Time); err != nil {
		return fmt.Errorf("%s: %w", e.Type(), err)
	}
	if Stored(e.Fact) {
		s.UpdatedAt = e.Time
	}
	return nil
}
