package planner

import (
	"bytes"
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/phases"
)

// drive takes the run as far as it goes, sends it the request that follows from
// that, and repeats, until planning is over or needs a person who is not there.
func (s *session) drive(ctx context.Context) (out Outcome, err error) {
	run, err := findRun(s.Repo, s.key, s.target, s.Run.Fresh)
	if err != nil {
		return out, err
	}
	opts := s.Run
	opts.File, opts.Key, opts.NoLand, opts.OnEvent = generatedName, s.key, false, withoutRoutine(opts.OnEvent)
	faulty := map[string]int{} // answers, by step
	for known := (*progress)(nil); ; {
		p, err := s.readProgress(ctx, run)
		if err != nil {
			return out, err
		}
		opts.DropAdded = !p.follows(known)
		switch {
		case opts.DropAdded:
			opts.Source, err = p.draft().Source()
		case p.current != nil:
			var request schedule.Request
			if request, err = p.nextRequest(ctx, faulty); request == nil {
				if p.state(p.current).AwaitsVerdict() {
					out.Stop = p.current.ID
				}
				return out, err
			}
			err = s.send(ctx, run.ID, request)
		case !opts.Growing:
			return p.outcome(ctx, out.Result)
		}
		if err != nil {
			return out, err
		}
		// The documents land only once every step has passed.
		known, opts.Growing, opts.Through = p, p.current != nil, ""
		if opts.Growing {
			opts.Through = archetypes.Build
		}
		if out.Result, err = phases.Run(ctx, opts); err != nil {
			return out, err
		}
		opts.Fresh = false
		if run, err = store.Of(s.Repo).Open(out.RunID); err != nil {
			return out, err
		}
		if slices.Contains([]schedule.Status{schedule.StatusBlocked, schedule.StatusAborted, schedule.StatusInterrupted}, run.Status) {
			return out, nil // the planner cannot lift that
		}
	}
}

// follows reports whether requests can take the run from known to p. Otherwise it
// needs its plan anew: at the start, as flags and workflows may have changed, when
// an earlier step has, and with the first author, whose documents must pass the gates.
func (p *progress) follows(known *progress) bool {
	if known == nil || len(p.workers) < len(known.workers) || p.writes() != known.writes() {
		return false
	}
	kept, added := p.workers[:len(known.workers)], p.workers[len(known.workers):]
	return reflect.DeepEqual(kept, known.workers) && (len(added) == 0 || !p.run.HasHad(added[0].ID))
}

func (s *session) send(ctx context.Context, id string, request schedule.Request) error {
	run, err := phases.Open(ctx, s.Repo.Dir(), id)
	if err != nil {
		return err
	}
	return run.Send(ctx, request)
}

// withoutRoutine keeps the person from reading what only comes of planning a step at a time.
func withoutRoutine(tell func(phases.Event)) func(phases.Event) {
	return func(e phases.Event) {
		switch fact := e.Fact.(type) {
		case schedule.Resumed, schedule.Replanned, schedule.BarrierJudged, schedule.Stopped:
			e.Text = ""
		case schedule.Blocked:
			if fact.Reason == job.ReasonApproval {
				e.Text = ""
			}
		}
		tell(e)
	}
}

func (p *progress) outcome(ctx context.Context, result phases.Result) (Outcome, error) {
	out := Outcome{Result: result}
	if p.run.Status == schedule.StatusWaiting { // to land
		return out, nil
	}
	if p.result == nil {
		return out, errors.New("the workflow ended without a plan: it needs a step with `returns: tasks`")
	}
	out.Plan = p.result
	for _, d := range p.documents {
		if d.text != "" {
			out.Documents = append(out.Documents, d.path)
		}
	}
	// No command runs unseen, even if the stop that showed it came before a change of flags.
	if p.Running && !bytes.Equal(p.shown, p.result) {
		return out, p.Describe(ctx, p.Out, p.result)
	}
	return out, nil
}

// nextRequest returns what to ask of the run about its current step. It is nil
// if the run must wait. It counts a faulty answer in faulty.
func (p *progress) nextRequest(ctx context.Context, faulty map[string]int) (schedule.Request, error) {
	switch w := p.state(p.current); {
	case w == nil:
		return schedule.AddTasks{Workers: p.workers[len(p.workers)-1:]}, nil
	case len(p.faults) > 0:
		revise := schedule.Revise{Worker: w.ID, Text: "orch cannot use this answer. Correct these faults, and give the whole answer again:\n- " + strings.Join(p.faults, "\n- ")}
		faulty[w.ID]++
		if faulty[w.ID] >= w.Spec.MaxAttempts {
			return schedule.Reject(revise), nil
		}
		return revise, nil
	case w.AwaitsVerdict():
		if err := p.showStop(ctx, w); err != nil {
			return nil, err
		}
		return p.askVerdict(ctx, w)
	case w.Status == schedule.TaskBlocked && w.Reason == job.ReasonQuestion:
		return p.askQuestion(ctx, w)
	}
	return nil, nil
}
