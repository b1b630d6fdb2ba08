// Command orch runs workers in git worktrees and lands only the work that is
// in scope and passes its checks.
package main

import (
	"os"

	"github.com/orch/orch/internal/ui/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
