package phases

import (
	"cmp"
	"context"
	"slices"

	"github.com/orch/orch/internal/report"
	"github.com/orch/orch/internal/schedule"
)

func (d *driver) record(facts ...schedule.Fact) {
	if err := d.run.Record(facts...); err != nil {
		d.broke, d.confused = cmp.Or(d.broke, err), true
	}
}

// note tells the person something, once.
func (d *driver) note(text string) {
	if !slices.Contains(d.run.Notes, text) {
		d.record(schedule.Noted{Text: text})
	}
}

// recorded is called for every fact, those from the inbox too.
func (d *driver) recorded(event schedule.Event, line []byte) {
	d.facts++
	d.reportStale = true
	switch fact := event.Fact.(type) {
	case schedule.JobStarted:
		d.unstarted = append(d.unstarted, fact.ID)
	case schedule.Blocked:
		d.needsPerson = true
	}
	if d.onEvent != nil {
		d.unsent = append(d.unsent, Event{RunID: d.run.ID, Text: report.EventLine(d.run.State, event), JSON: line})
	}
}

// sync makes what has been recorded durable, and then tells of it.
func (d *driver) sync() {
	if err := d.run.Sync(); err != nil {
		d.fail(err)
		return
	}
	for _, event := range d.unsent {
		d.onEvent(event)
	}
	d.unsent = nil
}

// fail winds the run down if err is not nil. The next run goes on from there.
func (d *driver) fail(err error) {
	if err != nil && d.broke == nil {
		d.broke = err
		d.record(schedule.Halted{Status: schedule.StatusInterrupted, Detail: err.Error()})
	}
}

// failUnlessInterrupted is fail for what Ctrl-C can break: it reaches git too.
func (d *driver) failUnlessInterrupted(ctx context.Context, err error) {
	if err != nil && ctx.Err() != nil {
		d.record(schedule.Halted{Status: schedule.StatusInterrupted})
		return
	}
	d.fail(err)
}
