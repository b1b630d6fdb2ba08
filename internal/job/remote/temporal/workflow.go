package temporal

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/orch/orch/internal/job/remote"
)

// The names that Temporal knows orch's parts by.
const (
	jobWorkflow     = "orch.job"
	pingWorkflow    = "orch.ping"
	deliverActivity = "orch.deliver"
	progressSignal  = "orch.news"
	toldSignal      = "orch.told"
)

const (
	// heartbeatInterval is long because Temporal Cloud bills each heartbeat. A stop does not wait for one.
	heartbeatInterval = heartbeatTimeout / 2
	// heartbeatTimeout is the silence after which a job goes to another machine.
	heartbeatTimeout = 20 * time.Second
	// deliveries bounds the machines that one job can bring down.
	deliveries = 5
	// jobLifetime only clears away what nobody follows; a job has timeouts of its own.
	jobLifetime = 7 * 24 * time.Hour
)

// runJob returns the id of the job's last receipt. It is signalled only so that the
// signals enter its history, which the coordinator and the machine follow.
func runJob(ctx workflow.Context, ticket remote.Ticket) (receipt string, err error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		ScheduleToCloseTimeout: jobLifetime,
		HeartbeatTimeout:       heartbeatTimeout,
		RetryPolicy:            &temporal.RetryPolicy{MaximumAttempts: deliveries, BackoffCoefficient: 1},
		// A job that is stopped still hands in its files.
		WaitForCancellation: true,
	})
	err = workflow.ExecuteActivity(ctx, deliverActivity, ticket).Get(ctx, &receipt)
	for _, name := range []string{progressSignal, toldSignal} {
		for signals := workflow.GetSignalChannel(ctx, name); signals.ReceiveAsync(nil); { //nolint:revive // or the SDK warns of them
		}
	}
	return receipt, err
}

// ping is answered by any machine, also one whose slots are all taken.
func ping(workflow.Context) (protocol int, err error) { return remote.Protocol, nil }
