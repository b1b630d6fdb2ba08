package planner

import (
	"bytes"
	"context"
	"errors"
	"strings"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/control"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/phases"
)

// drive runs the steps that are known, looks at what came of them, and repeats,
// until planning is over or needs a person who is not there.
func (s *session) drive(ctx context.Context) (out Outcome, err error) {
	if s.gates, err = s.standingGates(ctx, s.config); err != nil {
		return out, err
	}
	run, err := s.find(ctx, s.config, s.key)
	if err != nil {
		return out, err
	}
	var driven string // what the run was last asked to do; "" if it has had news since
	for {
		c, err := s.survey(ctx, run)
		if err != nil {
			return out, err
		}
		opts, err := c.options()
		if err != nil {
			return out, err
		}
		if order := string(opts.Through) + string(opts.Source); order != driven {
			if out.Result, err = phases.Run(ctx, opts); err != nil {
				return out, err
			}
			if run, err = store.Of(s.Repo).Open(out.RunID); err != nil || ended(run.Status) {
				return out, err
			}
			driven = order
			continue
		}
		if c.current == nil {
			return c.outcome(ctx, out.Result)
		}
		request, err := c.attend(ctx)
		if err != nil || request == nil {
			if c.state(c.current).AwaitsVerdict() {
				out.Stop = c.current.ID
			}
			return out, err
		}
		if err := control.Send(ctx, s.Repo, run, request); err != nil {
			return out, err
		}
		driven = ""
	}
}

// ended reports whether a run has stopped for a reason that the planner cannot lift.
func ended(status schedule.Status) bool {
	return status == schedule.StatusBlocked || status == schedule.StatusAborted || status == schedule.StatusInterrupted
}

// options lands the documents only once every step has passed.
func (c *course) options() (phases.Options, error) {
	opts := c.Run
	opts.File, opts.Key, opts.Fresh = generatedName, c.key, c.Run.Fresh && c.run == nil
	opts.Through, opts.NoLand, opts.Growing = "", false, c.current != nil
	if opts.Growing {
		opts.Through = archetypes.Build
	}
	if tell := opts.OnEvent; tell != nil {
		opts.OnEvent = func(e phases.Event) {
			if isRoutine(e) {
				e.Text = ""
			}
			tell(e)
		}
	}
	var err error
	opts.Source, err = c.source()
	return opts, err
}

// isRoutine reports whether an event only comes of planning a step at a time.
func isRoutine(e phases.Event) bool {
	var event schedule.Event
	if event.UnmarshalJSON(e.JSON) != nil {
		return false
	}
	switch fact := event.Fact.(type) {
	case schedule.Resumed, schedule.Replanned, schedule.BarrierJudged, schedule.Stopped:
		return true
	case schedule.Blocked:
		return fact.Reason == job.ReasonApproval
	}
	return false
}

func (c *course) outcome(ctx context.Context, result phases.Result) (Outcome, error) {
	out := Outcome{Result: result}
	if c.run.Status == schedule.StatusWaiting { // to land
		return out, nil
	}
	if c.draft == nil {
		return out, errors.New("the workflow ended without a plan: it needs a step with `returns: tasks`")
	}
	out.Plan = c.draft
	for _, d := range c.documents {
		if d.text != "" {
			out.Documents = append(out.Documents, d.path)
		}
	}
	// No command runs unseen, even if the stop that showed it came before a change of flags.
	if c.Running && !bytes.Equal(c.shown, c.draft) {
		return out, c.Describe(ctx, c.Out, c.draft)
	}
	return out, nil
}

// attend returns what to tell the run about its current step. It is nil
// if the run must wait.
func (c *course) attend(ctx context.Context) (schedule.Request, error) {
	switch w := c.state(c.current); {
	case len(c.faults) > 0:
		return c.sendBack(w), nil
	case w.AwaitsVerdict():
		if err := c.showStop(ctx, w); err != nil {
			return nil, err
		}
		return c.askVerdict(ctx, w)
	case w.Status == schedule.TaskBlocked && w.Reason == job.ReasonQuestion:
		return c.askQuestion(ctx, w)
	}
	return nil, nil
}

const faultsLead = "orch cannot use this answer. Correct these faults, and give the whole answer again:"

// sendBack returns a faulty answer to its worker, as often as it has attempts.
func (c *course) sendBack(w *schedule.Task) schedule.Request {
	request := schedule.Revise{Worker: w.ID, Text: faultsLead + "\n- " + strings.Join(c.faults, "\n- ")}
	faulty := 1
	for _, feedback := range w.Feedback {
		if strings.HasPrefix(feedback.Feedback, faultsLead) {
			faulty++
		}
	}
	// A run that is started again grants the attempts anew.
	if faulty%w.Spec.MaxAttempts == 0 {
		return schedule.Reject(request)
	}
	return request
}
