package temporal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/failure/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/orch/orch/internal/job/remote"
	"github.com/orch/orch/internal/proc"
)

const (
	// outageLimit is how long a job is followed while the server is away.
	outageLimit = 10 * time.Minute
	// stopLimit is how long a machine may take to stop a job and hand in its files.
	stopLimit = heartbeatTimeout + answerTime
)

// follower sees one job through.
type follower struct {
	*relay
	ticket remote.Ticket
	// wanted ends when the job is to be stopped.
	wanted context.Context
	// read is how many events of the history have been dealt with.
	read int64
}

// ending is how a workflow ended.
type ending struct {
	receipt string
	err     error
}

func workflowID(t remote.Ticket) string { return "orch/" + t.Name() }

func (f *follower) id() string { return workflowID(f.ticket) }

// follow returns the job's last receipt, or "" if it was stopped without one.
func (f *follower) follow(ctx context.Context) (string, error) {
	if end := f.followWhileWanted(); end != nil {
		return end.receipt, end.err
	}
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	return f.stop(ctx)
}

// followWhileWanted starts the job, and starts it again if the server has
// forgotten it. It returns nil if the job is to be stopped.
func (f *follower) followWhileWanted() *ending {
	for reached := time.Now(); f.wanted.Err() == nil; _ = proc.Sleep(f.wanted, time.Second) {
		err := f.start(f.wanted)
		if err == nil {
			var end *ending
			end, err = f.readHistory(f.wanted)
			if end != nil {
				return end
			}
			reached = time.Now()
		}
		refused := is[*serviceerror.PermissionDenied](err) || is[*serviceerror.InvalidArgument](err) || is[*serviceerror.NamespaceNotFound](err)
		if refused || time.Since(reached) > outageLimit {
			return &ending{err: f.unreachable(err)}
		}
	}
	return nil
}

// start does nothing if the job has been started before, even if it has ended.
func (f *follower) start(ctx context.Context) error {
	// A start that is cut short could still arrive after the stop.
	limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*answerTime)
	defer cancel()
	_, err := f.ExecuteWorkflow(limited, client.StartWorkflowOptions{
		ID: f.id(), TaskQueue: f.TaskQueue, WorkflowExecutionTimeout: jobLifetime,
		WorkflowIDReusePolicy:                    enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
		WorkflowExecutionErrorWhenAlreadyStarted: true,
	}, jobWorkflow, f.ticket)
	if is[*serviceerror.WorkflowExecutionAlreadyStarted](err) {
		return nil
	} else if err == nil {
		f.read = 0
	}
	return err
}

// readHistory passes on the job's progress, and waits for its end.
func (f *follower) readHistory(ctx context.Context) (*ending, error) {
	events := f.GetWorkflowHistory(ctx, f.id(), "", true, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for events.HasNext() {
		event, err := events.Next()
		if err != nil {
			return nil, err
		}
		if event.GetEventId() <= f.read {
			continue
		}
		f.read = event.GetEventId()
		if end := f.take(event); end != nil {
			return end, nil
		}
	}
	return nil, errors.New("the job's history broke off")
}

// take goes by the activity's end, since the workflow's needs a machine too.
func (f *follower) take(event *history.HistoryEvent) *ending {
	payloads := converter.GetDefaultDataConverter()
	switch event.GetEventType() {
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_SIGNALED:
		var progress remote.Progress
		signal := event.GetWorkflowExecutionSignaledEventAttributes()
		if signal.GetSignalName() == progressSignal && payloads.FromPayloads(signal.GetInput(), &progress) == nil {
			f.heard.Store(true)
			f.emit(remote.Event{Name: f.ticket.Name(), Progress: progress})
		}
	case enums.EVENT_TYPE_ACTIVITY_TASK_COMPLETED:
		var end ending
		end.err = payloads.FromPayloads(event.GetActivityTaskCompletedEventAttributes().GetResult(), &end.receipt)
		return &end
	case enums.EVENT_TYPE_ACTIVITY_TASK_FAILED:
		return f.failed(event.GetActivityTaskFailedEventAttributes().GetFailure())
	case enums.EVENT_TYPE_ACTIVITY_TASK_TIMED_OUT:
		return f.failed(&failure.Failure{Message: fmt.Sprintf("the last of up to %d machines that took the job fell silent", deliveries)})
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_FAILED:
		return f.failed(event.GetWorkflowExecutionFailedEventAttributes().GetFailure())
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_CANCELED, enums.EVENT_TYPE_WORKFLOW_EXECUTION_TERMINATED, enums.EVENT_TYPE_WORKFLOW_EXECUTION_TIMED_OUT:
		if f.wanted.Err() != nil {
			return &ending{}
		}
		return &ending{err: fmt.Errorf("the workflow %s was ended in Temporal", f.id())}
	default:
	}
	return nil
}

func (f *follower) failed(cause *failure.Failure) *ending {
	err := errors.New(cause.GetMessage())
	if f.wanted.Err() == nil {
		return &ending{err: err}
	}
	f.emit(remote.Event{Trouble: fmt.Sprintf("job %s was stopped without its files: %v", f.ticket.Job, err)})
	return &ending{}
}

// stop ends the job. If a machine has it, that gets time to hand in its files.
func (f *follower) stop(ctx context.Context) (string, error) {
	asking, cancel := context.WithTimeout(ctx, 2*answerTime)
	defer cancel()
	state, err := f.DescribeWorkflow(asking, f.id(), "")
	if is[*serviceerror.NotFound](err) {
		return "", nil
	} else if err != nil {
		return "", f.unreachable(err)
	}
	taken := slices.ContainsFunc(state.RawResponse.GetPendingActivities(), func(a *workflow.PendingActivityInfo) bool {
		return a.GetState() != enums.PENDING_ACTIVITY_STATE_SCHEDULED
	})
	if taken {
		if err := f.CancelWorkflow(asking, f.id(), ""); err != nil && !is[*serviceerror.NotFound](err) {
			return "", f.unreachable(err)
		}
		waiting, cancel := context.WithTimeout(ctx, stopLimit)
		defer cancel()
		if end, _ := f.readHistory(waiting); end != nil {
			return end.receipt, end.err
		}
		f.emit(remote.Event{Trouble: fmt.Sprintf("the machine that had job %s did not answer its stop; what the job wrote stays in that clone", f.ticket.Job)})
	}
	return f.terminate(ctx)
}

// terminate needs no machine. One that has the job learns of it at its next heartbeat.
func (f *follower) terminate(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*answerTime)
	defer cancel()
	if err := f.TerminateWorkflow(ctx, f.id(), "", "stopped by orch"); err != nil && !is[*serviceerror.NotFound](err) {
		return "", f.unreachable(err)
	}
	end, err := f.readHistory(ctx)
	if end == nil {
		return "", f.unreachable(err)
	}
	return end.receipt, end.err
}
