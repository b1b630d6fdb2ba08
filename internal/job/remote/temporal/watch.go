package temporal

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/orch/orch/internal/job/remote"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/text"
)

// findMachine proves that a machine serves the queue now. Temporal's own list
// of pollers keeps the dead for minutes, so it only buys a longer wait.
func (c *connection) findMachine(ctx context.Context) error {
	const patience = 2 * answerTime
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	run, err := c.ExecuteWorkflow(limited, client.StartWorkflowOptions{
		ID: "orch/ping/" + rand.Text(), TaskQueue: c.TaskQueue, WorkflowExecutionTimeout: 2 * patience,
	}, pingWorkflow)
	if err != nil {
		return c.unreachable(err)
	}
	giveUpEarly := time.AfterFunc(answerTime, func() {
		queue, err := c.DescribeTaskQueue(limited, c.TaskQueue, enums.TASK_QUEUE_TYPE_WORKFLOW)
		if err == nil && len(queue.GetPollers()) == 0 {
			cancel()
		}
	})
	defer giveUpEarly.Stop()

	var protocol int
	if run.Get(limited, &protocol) != nil {
		return fmt.Errorf("no machine serves the task queue %q at %s: in a clone on each, run `orch-temporal worker --address %s --namespace %s --task-queue %s`",
			c.TaskQueue, c.Address, text.Word(c.Address), text.Word(c.Namespace), text.Word(c.TaskQueue))
	}
	if protocol != remote.Protocol {
		return fmt.Errorf("a machine on the task queue %q speaks protocol %d, and this one %d: install the same release of orch on every machine", c.TaskQueue, protocol, remote.Protocol)
	}
	return nil
}

func (c *connection) unreachable(cause error) error {
	return fmt.Errorf("cannot reach Temporal at %s: %w", c.Address, cause)
}

const lastWatchPause = 5 * time.Minute

// watch says when jobs are waiting for a server or for machines that have gone.
// It asks less and less often while no job has news, since each question is a workflow, and those are billed.
func (r *relay) watch(ctx context.Context) {
	said := ""
	for pause := answerTime; proc.Sleep(ctx, pause) == nil; {
		var err error
		heard := r.heard.Swap(false)
		if !heard {
			err, pause = r.findMachine(ctx), min(2*pause, lastWatchPause)
		} else {
			pause = answerTime
		}
		if err == nil {
			said = ""
			continue
		}
		// What follows the kind of trouble differs from one try to the next.
		if kind, _, _ := strings.Cut(err.Error(), ": "); kind != said && ctx.Err() == nil {
			said = kind
			r.emit(remote.Event{Trouble: "the run had to wait: " + text.FirstLine(err.Error())})
		}
	}
}
