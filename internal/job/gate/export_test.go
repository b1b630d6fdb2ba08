package gate

import (
	"context"
	"testing"

	"github.com/orch/orch/internal/job"
)

// Add puts a gate on the list until the test ends.
func Add(t *testing.T, name string, check func(context.Context, Subject) (string, error)) {
	t.Helper()
	before := gates
	gates = append(gates[:len(gates):len(gates)], gate{name, job.ReasonCommit, check})
	t.Cleanup(func() { gates = before })
}
