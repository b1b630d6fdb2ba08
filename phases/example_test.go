package phases_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"

	"github.com/orch/orch/phases"
)

func ExampleRun() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	_ = exec.CommandContext(ctx, "sh", "-c", `cd "$0" && git init && git commit --allow-empty -m Start`, dir).Run()

	result, err := phases.Run(ctx, phases.Options{Dir: dir, Source: []byte(`
validate: test -s greeting
workers:
  - id: greet
    run: echo hello >greeting
    allowed_artifacts: greeting
`)})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(result.Status, result.Degraded)
	// Output: landed false
}
