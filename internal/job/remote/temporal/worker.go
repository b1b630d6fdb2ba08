package temporal

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/orch/orch/internal/job/remote"
)

// A workflow's history is bounded, so a job's reports are too. Its last report
// travels with its result all the same.
const (
	maxReports    = 500
	maxReportSize = 16 << 10
)

// Worker serves a task queue from one clone.
type Worker struct {
	conn    *connection
	machine *remote.Machine
	opts    remote.MachineOptions
}

// OpenWorker reaches the server and prepares the clone. sdkLog takes what the
// SDK has to say.
func OpenWorker(ctx context.Context, server Server, opts remote.MachineOptions, sdkLog *slog.Logger) (*Worker, error) {
	machine, err := remote.OpenMachine(ctx, opts)
	if err != nil {
		return nil, err
	}
	conn, err := dial(ctx, server, sdkLog)
	if err != nil {
		_ = machine.Close()
		return nil, err
	}
	return &Worker{conn: conn, machine: machine, opts: opts}, nil
}

// Close frees what OpenWorker took.
func (w *Worker) Close() error {
	w.conn.Close()
	return w.machine.Close()
}

// Serve takes jobs until ctx ends. It then interrupts those that it has, and
// returns once their files have been handed in.
func (w *Worker) Serve(ctx context.Context) error {
	// A workflow that stuck to a machine would wait for it after its death.
	worker.SetStickyWorkflowCacheSize(0)
	polling := worker.New(w.conn.Client, w.conn.TaskQueue, worker.Options{
		Identity:                           w.opts.Name,
		MaxConcurrentActivityExecutionSize: w.opts.Slots,
		DisableEagerActivities:             true,
		WorkerStopTimeout:                  time.Minute,
	})
	polling.RegisterWorkflowWithOptions(runJob, workflow.RegisterOptions{Name: jobWorkflow})
	polling.RegisterWorkflowWithOptions(ping, workflow.RegisterOptions{Name: pingWorkflow})
	polling.RegisterActivityWithOptions(w.deliver, activity.RegisterOptions{Name: deliverActivity})

	stop := make(chan any)
	defer context.AfterFunc(ctx, func() { close(stop) })()
	w.opts.Log.Info("serving", "address", w.conn.Address, "namespace", w.conn.Namespace, "task_queue", w.conn.TaskQueue, "slots", w.opts.Slots)
	if err := polling.Run(stop); err != nil {
		return fmt.Errorf("serve the task queue %q: %w", w.conn.TaskQueue, err)
	}
	return nil
}

func (w *Worker) deliver(ctx context.Context, ticket remote.Ticket) (receipt string, err error) {
	working, interrupt := context.WithCancel(context.WithoutCancel(ctx))
	defer interrupt()
	beating, stopBeating := context.WithCancel(ctx)
	defer stopBeating()
	go w.beat(beating, interrupt)

	return w.machine.Deliver(working, ticket, w.teller(ctx))
}

// beat sends heartbeats until ctx ends, and interrupts the job once it is no
// longer wanted here. Unlike the SDK's own heartbeats, it lets the job go on
// while the server is away.
func (w *Worker) beat(ctx context.Context, interrupt func()) {
	token, stopping := activity.GetInfo(ctx).TaskToken, activity.GetWorkerStopChannel(ctx)
	go func() {
		select {
		case <-stopping:
		case <-ctx.Done():
		}
		interrupt()
	}()
	for pause(ctx, heartbeatInterval) {
		limited, cancel := context.WithTimeout(ctx, answerTime)
		err := w.conn.RecordActivityHeartbeat(limited, token)
		cancel()
		if temporal.IsCanceledError(err) || is[*serviceerror.NotFound](err) {
			interrupt()
		}
	}
}

// teller returns the function that signals news to the activity's workflow.
func (w *Worker) teller(ctx context.Context) func(remote.News) {
	execution := activity.GetInfo(ctx).WorkflowExecution
	var mu sync.Mutex
	reports := 0
	return func(news remote.News) {
		mu.Lock()
		defer mu.Unlock()
		if news.Report != nil {
			encoded, _ := json.Marshal(news.Report)
			if reports++; reports > maxReports || len(encoded) > maxReportSize {
				return
			}
		}
		limited, cancel := context.WithTimeout(ctx, answerTime)
		defer cancel()
		if err := w.conn.SignalWorkflow(limited, execution.ID, execution.RunID, newsSignal, news); err != nil {
			w.opts.Log.Warn("could not send progress", "job", execution.ID, "error", err)
		}
	}
}
