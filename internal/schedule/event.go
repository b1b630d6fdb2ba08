package schedule

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"time"
)

// Event is one line of the journal: a fact, and when it became known.
type Event struct {
	Time time.Time
	Fact Fact
}

// Fact is something that happened or was decided. The set is closed, and its
// JSON form is a stored format.
type Fact interface {
	apply(s *State, at time.Time) error
}

func factsByType() map[string]Fact {
	return map[string]Fact{
		"started":        Started{},
		"resumed":        Resumed{},
		"replanned":      Replanned{},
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
		"refused":        Refused{},
		"blocked":        Blocked{},
		"skipped":        Skipped{},
		"invalidated":    Invalidated{},
		"adopted":        Adopted{},
		"opened":         Opened{},
		"answered":       Answered{},
		"approved":       Approved{},
		"merged":         Merged{},
		"published":      Published{},
		"landing":        Landing{},
		"withdrawn":      Withdrawn{},
		"landed":         Landed{},
		"proposing":      Proposing{},
		"proposed":       Proposed{},
		"lost":           Lost{},
		"undone":         Undone{},
	}
}

var factTypes = sync.OnceValues(func() (map[string]reflect.Type, map[reflect.Type]string) {
	types, names := map[string]reflect.Type{}, map[reflect.Type]string{}
	for name, fact := range factsByType() {
		types[name], names[reflect.TypeOf(fact)] = reflect.TypeOf(fact), name
	}
	return types, names
})

// Type is the name of the event's fact in JSON.
func (e Event) Type() string {
	_, names := factTypes()
	return names[reflect.TypeOf(e.Fact)]
}

type eventHeader struct {
	Time time.Time `json:"time"`
	Type string    `json:"type"`
}

// MarshalJSON writes the time, the type and the fact's fields as one object.
func (e Event) MarshalJSON() ([]byte, error) {
	header, err := json.Marshal(eventHeader{e.Time, e.Type()})
	if err != nil {
		return nil, err
	}
	fields, err := json.Marshal(e.Fact)
	if err != nil || string(fields) == "{}" {
		return header, err
	}
	header[len(header)-1] = ','
	return append(header, fields[1:]...), nil
}

// UnmarshalJSON implements [json.Unmarshaler].
func (e *Event) UnmarshalJSON(data []byte) error {
	header, err := readHeader(data)
	if err != nil {
		return err
	}
	types, _ := factTypes()
	factType, known := types[header.Type]
	if !known {
		return fmt.Errorf("unknown event %q", header.Type)
	}
	fact := reflect.New(factType)
	if err := json.Unmarshal(data, fact.Interface()); err != nil {
		return err
	}
	e.Time, e.Fact = header.Time, fact.Elem().Interface().(Fact)
	return nil
}

// readHeader spares a line that MarshalJSON wrote a pass over all its fields.
func readHeader(data []byte) (header eventHeader, err error) {
	rest, ours := bytes.CutPrefix(data, []byte(`{"time":"`))
	at, rest, _ := bytes.Cut(rest, []byte(`"`))
	rest, typed := bytes.CutPrefix(rest, []byte(`,"type":"`))
	name, _, _ := bytes.Cut(rest, []byte(`"`))
	if ours && typed && !bytes.Contains(name, []byte(`\`)) && header.Time.UnmarshalText(at) == nil {
		header.Type = string(name)
		return header, nil
	}
	err = json.Unmarshal(data, &header)
	return header, err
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
	s.UpdatedAt = e.Time
	return nil
}

func (s *State) withWorker(id string, change func(*Worker)) error {
	w := s.workers[id]
	if w == nil {
		return fmt.Errorf("no worker %q", id)
	}
	change(w)
	return nil
}
