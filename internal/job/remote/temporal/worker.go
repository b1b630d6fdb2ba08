package temporal

import (
	"context"
	"encoding/json"
	"errors"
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
	"github.com/orch/orch/internal/proc"
)

// A workflow's history is bounded, so a job's reports are too. Its last report
// travels with its result all the same.
const (
	maxReports    = 500
	maxReportSize = 16 << 10
)

// poller takes the jobs of a task queue in one clone.
type poller struct {
	conn    *connection
	machine *remote.Machine
	opts    remote.MachineOptions
}

// serve takes jobs until ctx ends. It then interrupts those that it has, and
// returns once their files have been pushed. sdkLog takes the SDK's messages.
func serve(ctx context.Context, at Server, opts remote.MachineOptions, sdkLog *slog.Logger) (err error) {
	w := &poller{opts: opts}
	if w.machine, err = remote.OpenMachine(ctx, opts); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.machine.Close()) }()
	if w.conn, err = dial(ctx, at, sdkLog); err != nil {
		return err
	}
	defer w.conn.Close()
	if err := prepareEnvironment(); err != nil {
		return err
	}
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

func (w *poller) deliver(ctx context.Context, ticket remote.Ticket) (receipt string, err error) {
	working, interrupt := context.WithCancel(context.WithoutCancel(ctx))
	defer interrupt()
	beating, stopBeating := context.WithCancel(ctx)
	defer stopBeating()
	go w.beat(beating, interrupt)

	receipt, err = w.machine.Deliver(working, ticket, w.signaller(ctx), w.listen(beating, interrupt))
	if errors.Is(err, remote.ErrRefused) {
		return "", temporal.NewNonRetryableApplicationError(err.Error(), "refused", nil)
	}
	return receipt, err
}

// beat sends heartbeats until ctx ends, and interrupts the job once it is no
// longer wanted here. Unlike the SDK's own heartbeats, it lets the job go on
// while the server is unreachable.
func (w *poller) beat(ctx context.Context, interrupt func()) {
	token, stopping := activity.GetInfo(ctx).TaskToken, activity.GetWorkerStopChannel(ctx)
	go func() {
		select {
		case <-stopping:
		case <-ctx.Done():
		}
		interrupt()
	}()
	for pause := heartbeatInterval; proc.Sleep(ctx, pause) == nil; {
		limited, cancel := context.WithTimeout(ctx, answerTime)
		err := w.conn.RecordActivityHeartbeat(limited, token)
		cancel()
		if temporal.IsCanceledError(err) || is[*serviceerror.NotFound](err) {
			interrupt()
		}
		pause = heartbeatInterval
		if err != nil { // a second full interval would reach the timeout
			pause = time.Second
		}
	}
}

// signaller returns the function that signals progress to the activity's workflow.
func (w *poller) signaller(ctx context.Context) func(remote.Progress) {
	execution := activity.GetInfo(ctx).WorkflowExecution
	var mu sync.Mutex
	reports := 0
	return func(progress remote.Progress) {
		mu.Lock()
		defer mu.Unlock()
		if progress.Report != nil {
			encoded, _ := json.Marshal(progress.Report)
			reports++
			if reports > maxReports || len(encoded) > maxReportSize {
				return
			}
		}
		limited, cancel := context.WithTimeout(ctx, answerTime)
		defer cancel()
		if err := w.conn.SignalWorkflow(limited, execution.ID, execution.RunID, progressSignal, progress); err != nil {
			w.opts.Log.Warn("could not send progress", "job", execution.ID, "error", err)
		}
	}
}
