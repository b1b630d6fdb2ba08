// Package temporal carries tickets and progress between a coordinator and its
// machines. Each job is one workflow with one activity, which leaves it to
// Temporal to queue, watch, retry and cancel it.
package temporal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"
)

// defaultTaskQueue serves a plan or a worker that names none.
const defaultTaskQueue = "orch"

// answerTime is how long the server, or a machine, may take to show that it is there.
const answerTime = 5 * time.Second

// Server says where Temporal is. What is empty, and all of TLS and API keys,
// comes from the SDK's environment variables and configuration file.
type Server struct{ Address, Namespace, TaskQueue string }

// connection is a client with its settings filled in.
type connection struct {
	client.Client
	Server
}

func dial(ctx context.Context, s Server, logger *slog.Logger) (*connection, error) {
	opts, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return nil, fmt.Errorf("read the TEMPORAL_* settings: %w", err)
	}
	s = Server{
		Address:   cmp.Or(s.Address, opts.HostPort, client.DefaultHostPort),
		Namespace: cmp.Or(s.Namespace, opts.Namespace, client.DefaultNamespace),
		TaskQueue: cmp.Or(s.TaskQueue, defaultTaskQueue),
	}
	opts.HostPort, opts.Namespace, opts.Logger = s.Address, s.Namespace, log.NewStructuredLogger(logger)

	ctx, cancel := context.WithTimeout(ctx, 2*answerTime)
	defer cancel()
	connected, err := client.DialContext(ctx, opts)
	if err != nil {
		return nil, fmt.Errorf("cannot reach Temporal at %s: start it, or correct its address\n%w", s.Address, err)
	}
	_, err = connected.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: s.Namespace})
	if is[*serviceerror.NamespaceNotFound](err) {
		connected.Close()
		return nil, fmt.Errorf("the Temporal server at %s has no namespace %q: create it, or correct its name", s.Address, s.Namespace)
	}
	return &connection{connected, s}, nil
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
