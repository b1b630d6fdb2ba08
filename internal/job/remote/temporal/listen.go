package temporal

import (
	"context"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"

	"github.com/orch/orch/internal/job/remote"
	"github.com/orch/orch/internal/proc"
)

// signalTold has a job's machine look for messages. A job that has yet to start does that by itself.
func (r *relay) signalTold(ctx context.Context, ticket remote.Ticket) {
	ctx, cancel := context.WithTimeout(ctx, outageLimit)
	defer cancel()
	for {
		err := r.SignalWorkflow(ctx, workflowID(ticket), "", toldSignal, nil)
		if err == nil || is[*serviceerror.NotFound](err) || proc.Sleep(ctx, answerTime) != nil {
			return
		}
	}
}

// listen calls interrupt once the job of the activity in ctx is to stop. The
// channel that it returns has a value whenever the job has been told something.
func (w *poller) listen(ctx context.Context, interrupt func()) <-chan struct{} {
	told := make(chan struct{}, 1)
	go w.followHistory(ctx, func(event *history.HistoryEvent) {
		switch {
		case event.GetWorkflowExecutionCancelRequestedEventAttributes() != nil, event.GetWorkflowExecutionTerminatedEventAttributes() != nil:
			interrupt()
		case event.GetWorkflowExecutionSignaledEventAttributes().GetSignalName() == toldSignal:
			select {
			case told <- struct{}{}:
			default:
			}
		}
	})
	return told
}

// followHistory passes each event of the activity's workflow to take, once, until ctx ends.
func (w *poller) followHistory(ctx context.Context, take func(*history.HistoryEvent)) {
	execution := activity.GetInfo(ctx).WorkflowExecution
	for read := int64(0); ctx.Err() == nil; _ = proc.Sleep(ctx, time.Second) {
		for events := w.conn.GetWorkflowHistory(ctx, execution.ID, execution.RunID, true, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
			event, err := events.Next()
			if err != nil {
				break
			}
			if event.GetEventId() > read {
				read = event.GetEventId()
				take(event)
			}
		}
	}
}
