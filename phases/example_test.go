package phases_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"

	"github.com/orch/orch/phases"
)

func Example() {
	ctx := context.Background()
	result, err := phases.Run(ctx, phases.Options{Dir: "/src/shop"}) // runs its orch.yaml
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.RunID, result.Status) // such as landed, waiting or blocked
}

func Example_answer() {
	ctx := context.Background()
	run, err := phases.Open(ctx, "/src/shop", "") // "" is the latest run
	if err != nil {
		log.Fatal(err)
	}
	for event, err := range run.Events(ctx) {
		if err != nil {
			log.Fatal(err)
		}
		if blocked, ok := event.Fact.(phases.Blocked); ok && blocked.Reason == "question" {
			if err := run.Send(ctx, phases.Answer{Worker: blocked.Worker, Text: "Limit by API key"}); err != nil {
				log.Print(err) // as when it has been answered already
			}
		}
	}
}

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

func ExampleOpen() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	_ = exec.CommandContext(ctx, "sh", "-c", `cd "$0" && git init && git commit --allow-empty -m Start`, dir).Run()

	opts := phases.Options{Dir: dir, Source: []byte(`
workers:
  - {id: greet, run: echo hello >greeting, allowed_artifacts: greeting, approval: true}
`)}
	result, err := phases.Run(ctx, opts)
	if err != nil {
		log.Panic(err)
	}
	run, err := phases.Open(ctx, dir, result.RunID)
	if err != nil {
		log.Panic(err)
	}
	status, err := run.Status(ctx)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(status.Status, status.Workers[0].ID, status.Workers[0].Reason)

	shout := phases.Worker{ID: "shout", Run: "tr a-z A-Z <greeting >shout", AllowedArtifacts: []string{"shout"}, DependsOn: []string{"greet"}}
	for _, request := range []phases.Request{phases.Approve{Worker: "greet"}, phases.AddTasks{Workers: []phases.Worker{shout}}} {
		if err := run.Send(ctx, request); err != nil {
			log.Panic(err)
		}
	}
	if _, err := phases.Run(ctx, opts); err != nil {
		log.Panic(err)
	}

	for event, err := range run.Events(ctx) {
		if err != nil {
			log.Panic(err)
		}
		switch fact := event.Fact.(type) {
		case phases.Passed:
			fmt.Println("passed", fact.Worker)
		case phases.Landed:
			fmt.Println("landed", fact.Workers)
		}
	}
	// Output:
	// waiting greet approval
	// passed greet
	// passed shout
	// landed [greet shout]
}
