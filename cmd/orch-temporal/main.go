// Command orch-temporal runs orch's attempts on other machines. It is a program
// of its own so that orch need not link the Temporal SDK.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/orch/orch/internal/job/remote/temporal"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // a second signal ends the process
	if err := temporal.NewCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "orch-temporal:", err)
		os.Exit(2)
	}
}
